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
from webexp.study.texts import Texts, read_texts

# Each audience has a database of its own, so that their answers cannot mix.
Audience = Literal["people", "simulated", "preview"]
SERVED = "served"
"""A file in `private/` that shows that people's database has existed."""


def refuse_lost_database(folder: Path) -> None:
    """Going on with an empty database would hide the loss, and its backups would push out the good ones."""
    private = folder / "private"
    path = private / "people.sqlite"
    # Version 0.1.0 left no mark, but serving also made the preview's database.
    signs = [private / SERVED, private / "preview.sqlite", *private.glob("backups/*.sqlite")]
    if not (path.exists() and path.stat().st_size) and any(sign.exists() for sign in signs):
        raise UserError(
            f"{path} is missing or empty, although this study has been served. Put it back, or copy the "
            f"newest of {private / 'backups'} there. To start again with nobody, move all of {private} away."
        )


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

    def stored_answers(self, audience: Audience) -> Path | None:
        """The audience's database, or None before it has one. People's must never go missing unnoticed."""
        path = self.folder / "private" / f"{audience}.sqlite"
        if audience == "people":
            refuse_lost_database(self.folder)
        return path if path.exists() else None

    @cached_property
    def texts(self) -> Texts:
        return read_texts(self.folder / "texts", self.config)

    def key(self, purpose: Literal["dashboard", "preview"]) -> str:
        """The secret part of a link. Sharing the preview does not give away the dashboard."""
        path = self.private_folder() / "secret"
        if not path.exists() or not path.stat().st_size:
            with written_aside(path) as partial:
                partial.touch(0o600)
                partial.write_text(secrets.token_hex(32))
        return hmac.new(path.read_bytes(), purpose.encode(), hashlib.sha256).hexdigest()[:32]
