import re
import shlex
import sys
from pathlib import Path

import pandas as pd

PAGE = Path(__file__).parents[3] / "docs" / "own-model.md"


def test_the_examples_run_as_written(cli, workplace, monkeypatch, no_curve):
    monkeypatch.setattr("analysis.report.writing.FIGURES", {})
    (_, module), *blocks = re.findall(
        r"```(python|sh)\n(.*?)```", PAGE.read_text(encoding="utf-8"), re.DOTALL
    )
    (workplace / "mymodel.py").write_text(module)
    for language, code in blocks:
        if language == "python":
            exec(code, {})
            continue
        for line in code.splitlines():
            result = cli(*shlex.split(line)[1:])
            assert result.code == 0, result.err
    del sys.modules["mymodel"]
    accuracy = pd.read_csv("report/accuracy.csv").query("condition == 'all'")
    assert dict(zip(accuracy["observer"], accuracy["n"], strict=True)) == dict.fromkeys(
        ("mine", "my-loop", "nearby-markers"), 32
    )
