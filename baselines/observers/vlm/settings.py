"""What a user may choose about the requests to a video-language model."""

from collections.abc import Mapping
from difflib import get_close_matches
from pathlib import Path
from typing import Any, Literal
from urllib.parse import urlsplit

import numpy as np
from pydantic import BaseModel, ConfigDict, Field, Json, ValidationError

from pathtracker.preview.movie import MAX_SCALE
from pathtracker.support.errors import UserError

_PARAMETERS = ("temperature", "top_p", "seed", "max_tokens", "max_completion_tokens", "reasoning_effort")


class VlmSettings(BaseModel):
    """None leaves a parameter out of the request: many models refuse any temperature but their own."""

    model_config = ConfigDict(extra="forbid", frozen=True, allow_inf_nan=False)

    # These can change a reply.
    frames: int | None = Field(None, ge=2)
    scale: int = Field(8, ge=1, le=MAX_SCALE)
    detail: Literal["low", "high", "auto"] | None = None
    temperature: float | None = Field(None, ge=0)
    top_p: float | None = Field(None, gt=0, le=1)
    seed: int | None = None
    max_tokens: int | None = Field(None, ge=1)
    max_completion_tokens: int | None = Field(None, ge=1)
    reasoning_effort: str | None = None
    extra_body: dict[str, Any] | Json[dict[str, Any]] = {}

    # These cannot.
    parallel: int = Field(4, ge=1, le=256)
    timeout: float = Field(300, gt=0)
    retries: int = Field(5, ge=0, le=100)
    key_variable: str = "OPENAI_API_KEY"
    cache: Path | None = None

    def parameters(self) -> dict[str, Any]:
        """What goes into the request's body beside the model and the messages."""
        return self.model_dump(include=set(_PARAMETERS), exclude_none=True) | self.extra_body

    def frames_of(self, length: int) -> list[int]:
        """Which frames of a video are sent: evenly spaced, with the first and the last."""
        return np.linspace(0, length - 1, min(self.frames or length, length)).round().astype(int).tolist()


def check_settings(given: Mapping[str, Any]) -> VlmSettings:
    """Values may be text. No message repeats one, as it could be a key in the wrong place."""
    known = list(VlmSettings.model_fields)
    for name in given:
        if name not in known:
            near = get_close_matches(name, known, 1)
            hint = f"Did you mean {near[0]}?" if near else f"There are {', '.join(known)}."
            if "key" in name:
                hint = "Put the key in the environment variable OPENAI_API_KEY."
            raise UserError(f"A video-language model has no setting {name!r}. {hint}")
    try:
        settings = VlmSettings(**given)
    except ValidationError as error:
        problem = error.errors()[-1]
        raise UserError(f"The setting {problem['loc'][0]} is wrong. {problem['msg']}.") from None
    if taken := {"model", "messages", "stream"} & settings.extra_body.keys():
        raise UserError(f"extra_body cannot set {min(taken)}.")
    return settings


def check_endpoint(url: str) -> str:
    """The base URL, which is printed and recorded, and so must hold no secret."""
    try:
        parts = urlsplit(url.strip())
        usable = parts.scheme in ("http", "https") and parts.hostname and parts.port != 0
    except ValueError:
        usable = False
    if not usable:
        raise UserError("The endpoint must be a URL, such as http://localhost:8000/v1.")
    if "@" in parts.netloc or parts.query or parts.fragment:
        raise UserError(
            "The endpoint is recorded, so it may hold no password or query. Put the key in the environment "
            "variable OPENAI_API_KEY."
        )
    return parts.geturl().rstrip("/").removesuffix("/chat/completions")
