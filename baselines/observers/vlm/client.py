"""One request through the official client, which retries it. Only this module sees the key."""

import base64
import os
from typing import Any

import openai

from baselines.observers.vlm.replies import REFUSED, Reply
from baselines.observers.vlm.settings import VlmSettings
from pathtracker.support.errors import UserError

_REFUSAL_CODES = ("content_filter", "content_policy_violation")
_SHORTEST_SECRET = 8  # Local servers take any key, such as "x", and hiding that would garble replies.


class Client:
    """`ask` gives the model's reply, or raises a UserError if the model was not heard."""

    def __init__(self, endpoint: str, model: str, settings: VlmSettings) -> None:
        self._endpoint, self._model, self._settings = endpoint, model, settings
        self._key = os.environ.get(settings.key_variable, "").strip()
        if not (self._key.isascii() and self._key.isprintable()):
            raise UserError(f"{settings.key_variable} holds characters that no key has. Set it again.")
        self._client = openai.OpenAI(
            base_url=endpoint,
            api_key=self._key or "none",  # The client insists on one, and a local server ignores it.
            timeout=settings.timeout,
            max_retries=settings.retries,
        )

    def close(self) -> None:
        self._client.close()

    def ask(self, pngs: list[bytes], prompt: str) -> Reply:
        detail = {"detail": self._settings.detail} if self._settings.detail else {}
        urls = [f"data:image/png;base64,{base64.b64encode(png).decode()}" for png in pngs]
        content = [{"type": "image_url", "image_url": {"url": url, **detail}} for url in urls]
        messages = [{"role": "user", "content": [*content, {"type": "text", "text": prompt}]}]
        try:
            # As extra_body, the images skip the client's slow walk over every typed argument.
            completion = self._client.chat.completions.create(
                model=self._model,
                messages=[],
                extra_body={**self._settings.parameters(), "messages": messages},
            )
        except openai.OpenAIError as error:
            if isinstance(error, openai.BadRequestError) and error.code in _REFUSAL_CODES:
                return Reply(self._without_key(error.message), REFUSED, self._model)
            # The original error holds the request, and so the key.
            raise UserError(self._explain(error, len(pngs))) from None
        except ValueError:  # Its body is not JSON.
            completion = None
        return self._read(completion)

    def _read(self, completion: Any) -> Reply:
        """The client checks nothing, and a proxy may send a web page or an error as a success."""
        choice = (getattr(completion, "choices", None) or [None])[0]
        message = getattr(choice, "message", None)
        if choice is None or message is None or choice.finish_reason == "error":
            said = self._without_key(str(getattr(completion, "error", None) or ""))[:300]
            raise UserError(
                f"{self._endpoint} sent something other than a chat completion"
                + (f": {said}." if said else ". Does the URL lack its /v1?")
            )
        text = message.refusal or message.content or ""
        if isinstance(text, list):
            text = "".join(part.get("text", "") for part in text if part.get("type") == "text")
        ending = REFUSED if message.refusal else str(choice.finish_reason)
        return Reply(self._without_key(str(text)), ending, self._without_key(completion.model or self._model))

    def _explain(self, error: openai.OpenAIError, images: int) -> str:
        settings = self._settings
        if isinstance(error, openai.APITimeoutError):
            return f"{self._endpoint} did not reply within {settings.timeout:g} s. Raise the setting timeout."
        if not isinstance(error, openai.APIStatusError):
            cause = self._without_key(str(error.__cause__ or error)).rstrip(".")
            return f"Could not reach {self._endpoint}: {cause}."
        if error.status_code == 401:  # Its text often quotes part of the key.
            problem = f"refused the key in {settings.key_variable}"
            if not self._key:
                problem = f"needs a key. Put it in the environment variable {settings.key_variable}"
            return f"{self._endpoint} {problem}."
        too_much = f"If {images} images are too many for it, send fewer with the setting frames."
        advice = {
            400: too_much,
            404: "Check the model's name, and that the URL ends as the provider says, usually in /v1.",
            413: too_much,
            429: "Wait, lower the setting parallel, or raise retries.",
        }
        said = error.body.get("message", error.body) if isinstance(error.body, dict) else error.body
        text = " ".join(self._without_key(str(said)).split())[:300].rstrip(".")
        return f"{self._endpoint} gave error {error.status_code}: {text}. {advice.get(error.status_code, '')}"

    def _without_key(self, text: str) -> str:
        return text.replace(self._key, "[key]") if len(self._key) >= _SHORTEST_SECRET else text
