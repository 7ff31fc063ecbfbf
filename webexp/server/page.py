"""The participant's page, written out once in the study's own words. Its scripts hold no word themselves."""

import re
from pathlib import PurePosixPath
from typing import Any
from urllib.parse import quote, unquote

from jinja2 import Environment, PackageLoader, StrictUndefined
from markdown_it.token import Token
from markupsafe import Markup, escape

from webexp.server.assets import read_static
from webexp.server.protocol import Experiment
from webexp.study import keys, recruiters, schedule
from webexp.study.questions import MAX_CHARACTERS
from webexp.study.texts import MARKDOWN, PICTURES, checksum, inline_tokens, placeholders, shipped_words

RIGHT_TO_LEFT = ("ar", "fa", "he", "ps", "ur", "yi")


class Page:
    def __init__(self, experiment: Experiment) -> None:
        self._texts, config = experiment.study.texts, experiment.config
        self._originals = shipped_words("en")
        self._several = any(dataset.targets > 1 for dataset in experiment.stimuli.datasets.values())
        self._values = self._shared_values(experiment)
        self.pictures: dict[str, tuple[bytes, str]] = {}
        """Each one's content and media type, by the name under which it is served."""
        templates = Environment(loader=PackageLoader("webexp"), autoescape=True, undefined=StrictUndefined)
        direction = "rtl" if config.language.partition("-")[0] in RIGHT_TO_LEFT else "ltr"
        templates.globals.update(config=config, direction=direction, say=self._say)
        self.wrong_address = templates.get_template("wrong_address.html").render(
            styles=Markup(read_static("base.css") + read_static("study.css"))
        )
        self.html = templates.get_template("study.html").render(
            settings=_settings(experiment),
            texts={name: self._render(MARKDOWN.parse(text)) for name, text in self._texts.markdown.items()},
            inline=lambda text: self._render(MARKDOWN.parseInline(text)),
            plain=lambda text: _fill(str(escape(text)), self._values),
            arrows=keys.ARROWS,
            key_rows=keys.ROWS,
            max_characters=MAX_CHARACTERS,
        )

    def _shared_values(self, experiment: Experiment) -> dict[str, object]:
        config, words = experiment.config, self._texts.words
        minutes = sorted({schedule.expected_minutes(experiment.stimuli, group) for group in config.groups})
        on_prolific = config.recruitment.platform == "prolific"
        return {
            # The scripts fill these in, as they depend on the person and on their keyboard.
            "no_key": Markup('<kbd data-key="0"></kbd>'),
            "yes_key": Markup('<kbd data-key="1"></kbd>'),
            "minutes": f"{minutes[0]}–{minutes[-1]}" if len(minutes) > 1 else minutes[0],
            "contact": config.contact or words["contact_on_prolific" if on_prolific else "contact_unknown"],
            "recruiter": recruiters.NAMES.get(config.recruitment.platform, words["recruiter_unknown"]),
            "practice_trials": config.practice.trials,
            "test_trials": experiment.schedule.test_length,
        }

    def _say(self, name: str, **values: object) -> Markup:
        """A word. Placeholders of its own that get no value here are left for the scripts."""
        if self._several and f"{name}_several" in self._originals:
            name += "_several"
        later = {
            field: Markup('<span data-field="{}"></span>').format(field)
            for field in placeholders(self._originals[name])
        }
        return self._render(MARKDOWN.parseInline(self._texts.words[name]), later | self._values | values)

    def _render(self, tokens: list[Token], values: dict[str, object] | None = None) -> Markup:
        for link in inline_tokens(tokens, "link_open"):  # as in [Write to us](mailto:{contact})
            contact = quote(self._texts.from_settings["contact"], safe="@")
            link.attrs["href"] = str(link.attrs["href"]).replace(quote("{contact}"), contact)
        for image in inline_tokens(tokens, "image"):
            address = str(image.attrs["src"])
            if (content := self._texts.pictures.get(address)) is not None:
                suffix = PurePosixPath(unquote(address)).suffix.lower()
                name = checksum(content) + suffix
                self.pictures[name] = content, PICTURES.get(suffix, "application/octet-stream")
                image.attrs["src"] = f"pictures/{name}"
        return _fill(MARKDOWN.renderer.render(tokens, MARKDOWN.options, {}), values or self._values)


def _fill(html: str, values: dict[str, Any]) -> Markup:
    """Replace the placeholders that lie outside tags. A link opens beside the study, and not in its place."""

    def replace(found: re.Match[str]) -> str:
        return escape(values[found[1]]) if found[1] in values else found[0]

    html = html.replace("<a href=", '<a target="_blank" href=')
    return Markup(re.sub(r"<[^>]*>|\{(\w+)\}", replace, html))


def _settings(experiment: Experiment) -> dict[str, Any]:
    config, preview = experiment.config, experiment.audience == "preview"
    codes = [config.response.no_key, config.response.yes_key]
    return config.playback.model_dump() | {
        "texts": experiment.texts_version,
        "design": experiment.design,
        "mark": experiment.mark,
        "preview": preview,
        "id_parameters": recruiters.id_parameters(config.recruitment),
        "lab": config.recruitment.platform == "lab",
        "keys": codes,
        "left_key": keys.leftmost(codes),
        "us_labels": {code: keys.US_LABELS[code] for code in codes},
        "confidence_levels": config.response.confidence_levels,
        "feedback_ms": schedule.feedback_ms(config),
        "min_window": schedule.MIN_WINDOW,
        "min_refresh_hz": schedule.min_refresh_hz(config),
    }
