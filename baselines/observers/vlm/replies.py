"""What a model replied: reading an answer from it, and keeping it so that it is paid for once."""

import json
import math
import re
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any

import xxhash

from pathtracker.support.files import written_aside

REFUSED = "refused"
_THOUGHTS = re.compile(r"\A.*</think>", re.DOTALL)
_ONE_WORD = re.compile(r"""[\s*_`"']*(yes|no)[\s*_`"'.!]*""", re.IGNORECASE)


@dataclass(frozen=True)
class Reply:
    text: str
    ending: str
    """The endpoint's `finish_reason`, or `REFUSED`."""
    model: str
    """As the endpoint names it, which often includes a version."""

    def answer(self) -> float:
        """1 or 0 if the whole reply is yes or no, and else NaN. A cut-off "No" could be "No idea"."""
        word = _ONE_WORD.fullmatch(_THOUGHTS.sub("", self.text))
        if word is None or self.ending in (REFUSED, "length", "content_filter"):
            return math.nan
        return float(word[1].lower() == "yes")


def digest(request: dict[str, Any]) -> str:
    """Equal for equal requests. Unlike a `fingerprint` it outlasts a release, as replies cost money."""
    return xxhash.xxh3_64_hexdigest(json.dumps(request, sort_keys=True).encode())


class Replies:
    """A folder for one kind of request: `request.json`, and a file for each video that got a reply."""

    def __init__(self, cache: Path, request: dict[str, Any]) -> None:
        self.request, self.folder = request, cache / digest(request)

    def create(self) -> None:
        """Call it before paying for a reply that could then not be stored."""
        self._write("request", self.request)

    def get(self, video_id: str) -> Reply | None:
        try:
            return Reply(**json.loads((self.folder / f"{video_id}.json").read_bytes()))
        except (FileNotFoundError, ValueError, TypeError):  # A damaged one is asked for again.
            return None

    def put(self, video_id: str, reply: Reply) -> None:
        self._write(video_id, asdict(reply))

    def _write(self, name: str, content: dict[str, Any]) -> None:
        with written_aside(self.folder / f"{name}.json") as partial:
            partial.write_text(json.dumps(content, indent=1), encoding="utf-8")
