"""A video-language model as an observer: one request for each video, and none twice."""

import json
import os
import threading
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor, as_completed
from contextlib import closing
from importlib.util import find_spec
from typing import Any

import numpy as np
from platformdirs import user_cache_path

from baselines.observers.protocol import Observer, Shown
from baselines.observers.vlm.replies import Replies, digest
from baselines.observers.vlm.settings import check_endpoint, check_settings
from pathtracker.exchange.png import enlarged_pngs
from pathtracker.exchange.prompt import PROMPT
from pathtracker.formats.dataset import Dataset
from pathtracker.stimuli.render import Pixels
from pathtracker.support.errors import UserError
from pathtracker.support.progress import Advance, no_progress
from pathtracker.support.wording import counted

VIDEOS_READ_PER_REQUEST = 1000
"""Roughly, in the same time. It sets the requests' share of the progress."""


class VideoLanguageModel(Observer):
    """`model` at an OpenAI-compatible `endpoint`. The `settings` are the fields of `VlmSettings`."""

    def __init__(self, model: str, endpoint: str, **settings: Any) -> None:
        if not model.strip():
            raise UserError("Name the model as its endpoint does: vlm:MODEL.")
        self.name = self.model = model.strip()
        self.endpoint, self.settings = check_endpoint(endpoint), check_settings(settings)
        self.cache = (self.settings.cache or user_cache_path("pathtracker") / "replies").expanduser()
        if "key_variable" in settings and not os.environ.get(self.settings.key_variable):
            raise UserError("The setting key_variable must name an environment variable that is set.")
        if find_spec("openai") is None:
            raise UserError("Video-language models need the openai package: pip install 'pathtracker[vlm]'")

    def announce(self, datasets: Sequence[Dataset]) -> str:
        videos: set[str] = set()
        images: dict[str, int] = {}
        for dataset in datasets:
            replies = self._replies(dataset.frames)
            videos.update(dataset.ids)
            images |= dict.fromkeys(_unasked(replies, dataset.ids), len(replies.request["frames"]))
        key = self.settings.key_variable
        return (
            f"{self.name}: {counted(len(images), 'request')} to {self.endpoint}, with "
            f"{counted(sum(images.values()), 'image')} in all"
            f"{f' and the key in {key}' if os.environ.get(key) else ''}. "
            f"Replies are kept in {self.cache}, which has {len(videos) - len(images):,} of these already."
        )

    def identity(self) -> str:
        return digest(self._request() | {"frames": self.settings.frames})

    def videos_to_prepare(self, dataset: Dataset) -> int:
        return VIDEOS_READ_PER_REQUEST * len(_unasked(self._replies(dataset.frames), dataset.ids))

    def prepare(self, dataset: Dataset, advance: Advance) -> Observer:
        """The requests are made here, where each one can advance the progress."""

        def read(row: int) -> Pixels:
            videos = dataset.read([row])
            dataset.refuse_edited(videos, row)
            return videos[0]

        self._ask(self._replies(dataset.frames), dataset.ids, read, advance)
        return self

    def answer(self, shown: Shown) -> np.ndarray:
        replies = self._replies(shown.videos.shape[1])
        self._ask(replies, shown.ids, lambda row: shown.videos[row], no_progress)
        return np.array([reply.answer() if reply else np.nan for reply in map(replies.get, shown.ids)])

    def columns(self, dataset: Dataset) -> dict[str, Any]:
        replies = self._replies(dataset.frames)
        each, frames = [*map(replies.get, dataset.ids)], replies.request["frames"]
        detail = {"detail": self.settings.detail} if self.settings.detail else {}
        return {
            "model": self.model,
            "served_model": [reply and reply.model for reply in each],
            "endpoint": self.endpoint,
            "prompt": " ".join(PROMPT.split()),
            "frames_sent": len(frames),
            "frame_numbers": "all" if len(frames) == dataset.frames else " ".join(map(str, frames)),
            "scale": self.settings.scale,
            "request": json.dumps(self.settings.parameters() | detail),
            "reply": [reply and reply.text for reply in each],
            "reply_ending": [reply and reply.ending for reply in each],
        }

    def _request(self) -> dict[str, Any]:
        """All that decides a reply, but for the frames."""
        request = {"endpoint": self.endpoint, "model": self.model, "prompt": PROMPT}
        request |= self.settings.model_dump(include={"scale", "detail"})
        return request | {"parameters": self.settings.parameters()}

    def _replies(self, length: int) -> Replies:
        return Replies(self.cache, self._request() | {"frames": self.settings.frames_of(length)})

    def _ask(
        self, replies: Replies, ids: np.ndarray, read: Callable[[int], Pixels], advance: Advance
    ) -> None:
        """Get and keep the replies that are missing. After a failure, only those under way are finished."""
        rows = _unasked(replies, ids)
        if not rows:
            return
        from baselines.observers.vlm.client import Client

        replies.create()
        client, stopped = Client(self.endpoint, self.model, self.settings), threading.Event()

        def ask(video_id: str) -> None:
            if stopped.is_set():
                return
            try:
                pngs = enlarged_pngs(read(rows[video_id])[replies.request["frames"]], self.settings.scale)
                replies.put(video_id, client.ask(pngs, PROMPT))
            except BaseException:
                stopped.set()
                raise

        with closing(client), ThreadPoolExecutor(self.settings.parallel) as pool:
            try:
                # By id: an endpoint that remembers must not get a scene's two directions in a row.
                for done in as_completed([pool.submit(ask, video_id) for video_id in sorted(rows)]):
                    done.result()
                    advance(1 / len(rows))
            except UserError as error:
                raise UserError(
                    f"{str(error).strip()} Replies so far are kept: run it again to go on."
                ) from None
            finally:
                stopped.set()


def _unasked(replies: Replies, ids: np.ndarray) -> dict[str, int]:
    """The row of each video that has no reply yet, by its id."""
    return {video_id: row for row, video_id in enumerate(ids.tolist()) if replies.get(video_id) is None}
