"""A study's folder: its settings, its texts, its secret, and where everything lies."""

import hashlib
import hmac
import secrets
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Literal

from pathtracker.support.errors import UserError
from pathtracker.support.files import PathLike, written_aside
from pathtracker.support.toml import read_config
from webexp.study.config import FORMAT_VERSION, Config
from webexp.study.recruiters import check_recruitment

# Each audience has a database of its own, so that their answers cannot mix.
Audience = Literal["people", "simulated", "preview"]
TEXTS = ("consent", "instructions", "debrief")


@dataclass(frozen=True)
class Study:
    folder: Path
    config: Config

    @classmethod
    def load(cls, folder: PathLike) -> "Study":
        folder = Path(folder)
        if folder.name == "study.toml":
            folder = folder.parent
        path = folder / "study.toml"
        if not path.is_file():
            raise UserError(
                f"{folder} is not a study: it has no study.toml. Make one with `pathtracker experiment init`."
            )
        config = read_config(path, Config, FORMAT_VERSION)
        check_recruitment(config.recruitment)
        return cls(folder, config)

    @property
    def stimuli(self) -> Path:
        return self.folder / "stimuli"

    def database(self, audience: Audience) -> Path:
        return self.private_folder() / f"{audience}.sqlite"

    def private_folder(self) -> Path:
        folder = self.folder / "private"
        if not folder.exists():
            folder.mkdir(mode=0o700, exist_ok=True)
            try:
                with written_aside(folder / ".gitignore") as partial:
                    partial.write_text("*\n")
            except OSError:
                folder.rmdir()  # So that the next try writes the file, which keeps people's data out of git.
                raise
        return folder

    @cached_property
    def texts(self) -> dict[str, str]:
        """The Markdown that participants read."""
        texts = {}
        for name in TEXTS:
            path = self.folder / "texts" / f"{name}.md"
            try:
                texts[name] = path.read_text(encoding="utf-8-sig") if path.is_file() else ""
            except UnicodeDecodeError:
                raise UserError(f"{path} is not UTF-8 text. Save it again with that encoding.") from None
            if not texts[name].strip():
                raise UserError(f"{path} is missing or empty.")
        return texts

    def key(self, purpose: Literal["dashboard", "preview"]) -> str:
        """The secret part of a link. Sharing the preview does not give away the dashboard."""
        path = self.private_folder() / "secret"
        if not path.exists() or not path.stat().st_size:
            with written_aside(path) as partial:
                partial.touch(0o600)
                partial.write_text(secrets.token_hex(32))
        return hmac.new(path.read_bytes(), purpose.encode(), hashlib.sha256).hexdigest()[:32]
