"""The files that keep a study running on a rented server: a service, a proxy, a backup and its packages."""

import getpass
import re
import shlex
import sys
from importlib.metadata import requires
from pathlib import Path
from urllib.parse import urlsplit

from jinja2 import Environment, PackageLoader, StrictUndefined

from pathtracker.support.errors import UserError
from pathtracker.support.files import PathLike, refuse_overwrite
from pathtracker.support.staging import staged
from webexp.study.folder import Study

PACKAGES = (
    "filelock",
    "flask",
    "h5py",
    "isal",
    "jinja2",
    "lazy-loader",
    "markdown-it-py",
    "markupsafe",
    "numpy",
    "pandas",
    "pydantic",
    "rich",
    "typer",
    "waitress",
    "werkzeug",
    "xxhash",
)
"""All that a server needs to serve, watch, export, back up, erase and add videos. It leaves out torch."""


def write_recipe(folder: PathLike, port: int = 8000, overwrite: bool = False) -> Path:
    """Write them into the study's `hosting` folder, for this machine, this user and this Python."""
    study = Study.load(folder)
    url = urlsplit(study.config.recruitment.public_url)
    if url.scheme != "https":
        raise UserError(
            f"Set recruitment.public_url in {study.folder / 'study.toml'} to the address that people will "
            "open, such as https://example.org/study/."
        )
    out = study.folder / "hosting"
    name = _unit_name(study.folder)
    values = {
        "name": name,
        "user": getpass.getuser(),
        "python": _unit_word(sys.executable),
        "study": _unit_word(str(study.folder.resolve())),
        "port": port,
        "packages": _requirements(),
        "site": url.netloc,
        "prefix": url.path.rstrip("/"),
    }
    templates = Environment(
        loader=PackageLoader("webexp.hosting"),
        undefined=StrictUndefined,
        keep_trailing_newline=True,
        trim_blocks=True,
    )
    with staged(out) as stage:
        refuse_overwrite(out, overwrite)
        for template in templates.list_templates(filter_func=lambda name: not name.startswith(".")):
            text = templates.get_template(template).render(values)
            (stage.path / template.replace("study", name)).write_text(text, encoding="utf-8")
    return out


def install_commands(files: Path) -> list[str]:
    name, folder = _unit_name(files.parent), shlex.quote(str(files))
    return [
        f"sudo cp {folder}/{name}* /etc/systemd/system/",
        f"sudo cp --backup=numbered {folder}/Caddyfile /etc/caddy/Caddyfile",
        "sudo systemctl daemon-reload",
        f"sudo systemctl enable --now {name}.service {name}-backup.timer",
        "sudo systemctl restart caddy",
    ]


def _requirements() -> list[str]:
    """With the versions that this release asks for, which any Python that it supports can install."""
    stated = [line for line in requires("pathtracker") or () if ";" not in line]
    by_name = {re.split(r"[^\w.-]", line)[0]: line for line in stated}
    return [by_name.get(name, name) for name in PACKAGES]


def _unit_name(folder: Path) -> str:
    return "pathtracker-" + re.sub(r"[^A-Za-z0-9]+", "-", folder.resolve().name).strip("-")


def _unit_word(text: str) -> str:
    """One word of a unit's command line, where %, $, quotes and spaces all mean something."""
    for special, escaped in (("\\", "\\\\"), ('"', '\\"'), ("\n", "\\n"), ("%", "%%"), ("$", "$$")):
        text = text.replace(special, escaped)
    return f'"{text}"'
