import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

import pandas as pd

ROOT = Path(__file__).parent.parent
PACKAGES = ("pathtracker", "webexp", "baselines", "analysis")


def test_the_installed_wheel_runs_the_demo_beside_the_users_own_analysis_py(tmp_path):
    source, site, home = tmp_path / "source", tmp_path / "site", tmp_path / "my work"
    for package in PACKAGES:
        shutil.copytree(ROOT / package, source / package, ignore=shutil.ignore_patterns("__pycache__"))
    for name in ("setup.cfg", "pyproject.toml", "MANIFEST.in", "README.md", "LICENSE"):
        shutil.copy(ROOT / name, source)
    install = [
        "install",
        "--quiet",
        "--no-deps",
        "--no-index",
        "--no-build-isolation",
        "--target",
        site,
        source,
    ]
    subprocess.run([sys.executable, "-m", "pip", *install], check=True)
    for package in PACKAGES:
        wanted = {path.relative_to(source) for path in (source / package).rglob("*") if path.is_file()}
        assert not {path for path in wanted if "__pycache__" not in path.parts and not (site / path).exists()}

    home.mkdir()
    (home / "analysis.py").write_text("raise SystemExit('the wrong analysis')")
    command = [sys.executable, site / "bin/pathtracker", "demo"]
    environment = {**os.environ, "PYTHONPATH": str(site)}
    result = subprocess.run(command, cwd=home, env=environment, capture_output=True, text=True)
    assert result.returncode == 0, result.stderr

    report = home / "pathtracker-demo/report"
    assert str(report / "report.html") in result.stdout and "experiment serve" in result.stdout
    assert (report / "correlation.png").exists()
    accuracy = pd.read_csv(report / "accuracy.csv").query("condition == 'all'").set_index("observer")
    assert set(accuracy["kind"]) == {"simulated", "model"}
    assert accuracy.loc["convgru-small-reversible", "accuracy"] > 0.85
    assert accuracy.filter(like="shortcut-", axis=0)["accuracy"].max() < 0.62
    agreement = pd.read_csv(report / "agreement.csv")
    assert len(agreement) > 20 and agreement["value"].notna().all()


def test_links_between_the_pages_lead_somewhere():
    pages = [*ROOT.glob("*.md"), *(ROOT / "docs").glob("*.md")]
    links = [
        (page, link)
        for page in pages
        for link in re.findall(r"\]\((?!http)([^)#]+)", re.sub(r"(?s)```.*?```", "", page.read_text("utf-8")))
    ]
    assert len(links) > 20
    assert [(page.name, link) for page, link in links if not (page.parent / link).exists()] == []
