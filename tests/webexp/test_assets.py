"""The page's scripts joined into one, and files that do not belong in the package's folders."""

import re
import runpy
import shutil
from collections import Counter
from importlib.resources import files

import pytest
from jinja2 import FileSystemLoader

import webexp
from webexp.hosting import server_files
from webexp.server import assets
from webexp.study import schema


@pytest.fixture
def static(tmp_path, monkeypatch):
    """A copy of the page's files, from which they are then read."""
    copy = shutil.copytree(files("webexp") / "static", tmp_path / "static")
    monkeypatch.setattr(assets, "files", lambda _: tmp_path)
    return copy


def rewrite(path, old, new):
    assert old in path.read_bytes()
    path.write_bytes(path.read_bytes().replace(old, new))


def test_every_script_is_served_once_and_no_name_is_declared_twice():
    script = assets.read_assets()["study.js"].decode()
    for path in (files("webexp") / "static").glob("[!.]*.js"):
        assert script.count(path.read_text("utf-8").rpartition('.js";\n')[2]) == 1, path
    names = re.findall(r"^(?:export )?(?:async )?(?:const|let|var|class|function) (\w+)", script, re.M)
    assert "settings" in names and [name for name, count in Counter(names).items() if count > 1] == []


def test_stray_files_change_nothing(static):
    clean = assets.read_assets()
    for name in (".DS_Store", "._main.js", "._base.css", "Thumbs.db"):
        (static / name).write_bytes(b"\0\5\x16\7\xff")
    for name in ("main copy.js", "main.js~"):
        shutil.copy(static / "main.js", static / name)
    (static / "old").mkdir()
    assert assets.read_assets() == clean


def test_a_macs_hidden_files_are_neither_migrations_nor_templates(make_study, tmp_path, monkeypatch):
    migrations = shutil.copytree(files("webexp.study") / "migrations", tmp_path / "migrations")
    templates = shutil.copytree(files("webexp.hosting") / "templates", tmp_path / "templates")
    for path in (migrations / "._001-tables.sql", templates / ".DS_Store"):
        path.write_bytes(b"\0\5\x16\7\xff")
    found = runpy.run_path(shutil.copy(schema.__file__, tmp_path))["MIGRATIONS"]
    assert [path.name for path in found] == [path.name for path in schema.MIGRATIONS]
    monkeypatch.setattr(server_files, "PackageLoader", lambda _: FileSystemLoader(templates))
    written = webexp.write_recipe(make_study({"recruitment.public_url": "https://example.org/"}))
    assert (written / "Caddyfile").exists() and not (written / ".DS_Store").exists()


def test_scripts_as_editors_and_formatters_save_them(static):
    clean = assets.read_assets()
    rewrite(static / "main.js", b"{ checkDevice, isTouchOnly }", b"{\n  checkDevice,\n  isTouchOnly,\n}")
    rewrite(static / "trial.js", b'"./keys.js";', b"'./keys.js'")
    for path in static.glob("[!.]*.js"):
        path.write_bytes(path.read_text("utf-8").replace("\n", "\r\n").encode("utf-8-sig"))
    assert assets.read_assets() == clean


@pytest.mark.parametrize("form", [b"{ Refusal as Refused }", b"* as connection", b"Refusal"])
def test_an_import_that_joining_would_break_is_refused(static, form):
    rewrite(static / "main.js", b"{ Refusal }", form)
    with pytest.raises(ValueError, match="main.js.*import"):
        assets.read_assets()
