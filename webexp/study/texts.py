"""All that a participant reads: three Markdown texts with their pictures, and the words of the page."""

import hashlib
import json
import re
import tomllib
from dataclasses import dataclass
from pathlib import Path
from urllib.parse import unquote, urlsplit

from markdown_it import MarkdownIt
from markdown_it.token import Token
from pydantic import ConfigDict

from pathtracker.support.errors import UserError
from pathtracker.support.toml import Section, read_config
from webexp.study.config import FORMAT_VERSION, Config

TEXTS = ("consent", "instructions", "debrief")
STARTER = Path(__file__).with_name("starter")
LANGUAGES = {"en": "English", "de": "German", "fr": "French", "es": "Spanish"}
PICTURES = {
    ".png": "image/png",
    ".jpg": "image/jpeg",
    ".jpeg": "image/jpeg",
    ".gif": "image/gif",
    ".webp": "image/webp",
    ".svg": "image/svg+xml",
}
EVERYWHERE = {"yes_key", "no_key", "minutes", "contact", "recruiter", "practice_trials", "test_trials"}
"""The placeholders that any text may hold. A word may also hold those of its English original."""

MARKDOWN = MarkdownIt("commonmark", {"html": False}).enable("table")


class _AnyWords(Section):
    model_config = ConfigDict(extra="allow")


@dataclass(frozen=True)
class Texts:
    markdown: dict[str, str]
    words: dict[str, str]
    """Every word of the page: the study's own, or else the one that ships for its language."""
    own_words: dict[str, str]
    questions: dict[str, str]
    pictures: dict[str, bytes]
    """By their address in the Markdown. One that cannot be served is left out."""
    from_settings: dict[str, str]
    """The title and the contact, which the consent form shows too."""

    def stored(self) -> tuple[str, str]:
        """The version's name, and its content as JSON."""
        pictures = {address: checksum(content) for address, content in self.pictures.items()}
        extra = {"words": self.words, "questions": self.questions, "pictures": pictures}
        content = json.dumps(self.markdown | extra | self.from_settings)
        return f"t{checksum(content.encode())}", content


def checksum(content: bytes) -> str:
    return hashlib.sha256(content).hexdigest()[:10]


def read_texts(folder: Path, config: Config) -> Texts:
    markdown = {name: _read_markdown(folder / f"{name}.md") for name in TEXTS}
    own, shipped = _read_words(folder / "words.toml"), shipped_words(config.language)
    usable = {
        name: word for name, word in own.items() if name in shipped and not unfilled(word, shipped[name])
    }
    questions = {question.name: question.text for question in config.questions}
    pictures = {}
    for text in (*markdown.values(), *usable.values(), *questions.values()):
        for address in picture_addresses(text):
            if path := _picture(folder, address):
                pictures[address] = path.read_bytes()
    from_settings = {"title": config.title, "contact": config.contact}
    return Texts(markdown, shipped | usable, own, questions, pictures, from_settings)


def shipped_words(language: str) -> dict[str, str]:
    """In that language, such as `de` or `de-CH`, or else in English."""
    base = language.partition("-")[0]
    path = STARTER / (base if base in LANGUAGES else "en") / "words.toml"
    return tomllib.loads(path.read_text(encoding="utf-8"))


def placeholders(text: str) -> set[str]:
    return set(re.findall(r"\{(\w+)\}", text))


def unfilled(text: str, original: str = "") -> set[str]:
    """The placeholders in `text` for which the page has no value."""
    return placeholders(text) - placeholders(original) - EVERYWHERE


def inline_tokens(tokens: list[Token], kind: str) -> list[Token]:
    return [child for token in tokens for child in token.children or () if child.type == kind]


def picture_addresses(text: str) -> list[str]:
    return [str(image.attrs["src"]) for image in inline_tokens(MARKDOWN.parse(text), "image")]


def _picture(folder: Path, address: str) -> Path | None:
    """Only pictures inside `folder` are served, so that no text can give away another file."""
    if urlsplit(address).scheme or address.startswith("/"):
        return None
    path = (folder / unquote(address)).resolve()
    is_servable = path.is_relative_to(folder.resolve()) and path.suffix.lower() in PICTURES
    return path if is_servable and path.is_file() else None


def _read_markdown(path: Path) -> str:
    try:
        text = path.read_text(encoding="utf-8-sig") if path.is_file() else ""
    except UnicodeDecodeError:
        raise UserError(f"{path} is not UTF-8 text. Save it again with that encoding.") from None
    if not text.strip():
        raise UserError(f"{path} is missing or empty.")
    return text


def _read_words(path: Path) -> dict[str, str]:
    if not path.exists():
        return {}
    words = read_config(path, _AnyWords, FORMAT_VERSION).model_dump()
    for name, word in words.items():
        if not isinstance(word, str):
            raise UserError(f'{path}: {name} should be a text in quotes, as in {name} = "…".')
    return {name.lower(): word for name, word in words.items()}
