"""What a browser may send, and how a request is turned down."""

from typing import Annotated

from pydantic import Field

from pathtracker.support.toml import Section
from webexp.study.questions import Value

MAX_BYTES = 8192

# Drawn by the browser for one action, and sent again with each retry of it.
Nonce = Annotated[str, Field(pattern=r"^[0-9a-f]{16,64}$")]
Short = Annotated[str, Field(max_length=128)]
Count = Annotated[int, Field(ge=0, le=1_000_000)]
Measure = Annotated[float, Field(ge=0, le=1e10)]


class Refusal(Exception):
    def __init__(self, status: int, reason: str, message: str) -> None:
        super().__init__(message)
        self.status, self.reason = status, reason


class Identity(Section):
    id: Short
    study: Short = ""
    session: Short = ""


class Entry(Identity):
    visit: Nonce


class Consent(Identity):
    """It brings the id again, as the server keeps none before it."""

    agreed: bool
    texts: Short  # the version that the page showed


class Device(Section):
    keyboard: bool
    automation: bool
    refresh_hz: Measure
    pixel_ratio: Measure
    window_width: Count
    window_height: Count
    browser: Annotated[str, Field(max_length=400)]
    screen_fits: bool = True  # whether the window could be made large enough
    key_labels: Annotated[dict[Short, Short], Field(max_length=2)] = {}  # what the answer keys type here
    design: Short = ""  # of the settings that the page was loaded with


class Reply(Section):
    question: Short
    value: Value


class Showing(Section):
    position: Count
    showing: Nonce


class Answer(Showing):
    response: Annotated[int, Field(ge=0, le=1)]
    rt_ms: Measure
    duration_ms: Measure
    dropped_frames: Count
    refresh_hz: Measure
    size_px: Measure
    plays: Annotated[int, Field(ge=1, le=1_000_000)]
    hidden: bool
    unfocused: bool
    scripted: bool
    seen_before: bool = False
    confidence: Annotated[int, Field(ge=1, le=9)] | None = None
    confidence_rt_ms: Measure | None = None
