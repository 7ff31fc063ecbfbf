"""Finding what is wrong in a study's texts: keys that it does not use, lost pictures, and stale words."""

from collections.abc import Iterator

from pathtracker.support.errors import UserError
from pathtracker.support.wording import listed
from webexp.study.config import Response
from webexp.study.folder import Study
from webexp.study.keys import US_LABELS
from webexp.study.named_keys import PLACEHOLDERS, named_keys
from webexp.study.starter_files import is_edited
from webexp.study.texts import LANGUAGES, PICTURES, picture_addresses, placeholders, shipped_words, unfilled


def refuse_wrong_texts(study: Study) -> None:
    """Stop at texts that would mislead a participant."""
    if problems := list(wrong_texts(study)):
        raise UserError("\n".join(problems))


def notes_on_texts(study: Study) -> Iterator[str]:
    folder = study.folder / "texts"
    if (
        not is_edited(folder / "consent.md")
        or "researcher who invited you" in study.texts.markdown["consent"]
    ):
        yield (
            f"{folder / 'consent.md'} is still the starter text. "
            "Put in your contact details and what your ethics board requires."
        )
    for place, text in (_documents(study) | _edited_words(study)).items():
        if any(named.key not in PLACEHOLDERS for named in named_keys(text)):
            yield f"{place} names a key. With {{yes_key}} and {{no_key}}, it shows each person's own."
    for place, text in (_documents(study) | _questions(study)).items():
        if unknown := unfilled(text):
            yield f"{place} holds {{{min(unknown)}}}, which is not filled in."
    yield from _notes_on_words(study)


def _notes_on_words(study: Study) -> Iterator[str]:
    path, language = study.folder / "texts" / "words.toml", study.config.language
    own, shipped = study.texts.own_words, shipped_words(language)
    instead = LANGUAGES.get(language.partition("-")[0], "English")
    if not path.exists():
        yield f"There is no {path}, so the page's words are the {instead} ones. A new study has one to copy."
        return
    if missing := [name for name in shipped if name not in own]:
        yield f"{path} is missing {listed(missing, len(missing))}. The {instead} that ships is shown instead."
    if stale := [name for name in own if name not in shipped]:
        yield f"{path} has stale entries, which the page does not use: {listed(stale, len(stale))}."
    for name in [name for name in own if name in shipped]:
        if unknown := unfilled(own[name], shipped[name]):
            yield f"{path}: {name} is stale, as {{{min(unknown)}}} is not filled in. The {instead} is shown."
        elif not own[name].strip():
            yield f"{path}: {name} is empty, so the page shows nothing there."
        elif dropped := placeholders(shipped[name]) - placeholders(own[name]):
            yield f"{path}: {name} may be stale, as it lacks {{{min(dropped)}}}."
    english = shipped_words("en")
    same = [name for name, word in own.items() if word == english.get(name) and " " in word]
    if same and not language.startswith("en"):
        yield f"The study's language is {language}, but in {path} these are in English: {listed(same)}."


def _documents(study: Study) -> dict[str, str]:
    """Like the two below, each text by the place where a researcher finds it."""
    return {f"{study.folder / 'texts' / name}.md": text for name, text in study.texts.markdown.items()}


def _edited_words(study: Study) -> dict[str, str]:
    path, shipped = study.folder / "texts" / "words.toml", shipped_words(study.config.language)
    return {f"{path}: {name}": word for name, word in study.texts.words.items() if word != shipped[name]}


def _questions(study: Study) -> dict[str, str]:
    """They are not searched for keys, as a test of comprehension may well offer the wrong one."""
    return {
        f"{study.folder / 'study.toml'}: the question {question.name}": " ".join(
            [question.text, *question.choices]
        )
        for question in study.config.questions
    }


def wrong_texts(study: Study) -> Iterator[str]:
    response, folder = study.config.response, study.folder / "texts"
    texts = _documents(study) | _edited_words(study)
    for place, text in texts.items():
        for key, answer, sentence in named_keys(text):
            if reason := _contradiction(response, key, answer):
                yield (
                    f'{place} says "{sentence}", but {reason}. Write {{yes_key}} and {{no_key}} '
                    "for the keys, and choose them under [response] in study.toml."
                )
                break
    if response.counterbalance and placeholders(study.texts.markdown["consent"]) & {"yes_key", "no_key"}:
        yield f"{folder / 'consent.md'} names the keys, which are counterbalanced only after the consent."
    for place, text in (texts | _questions(study)).items():
        for address in picture_addresses(text):
            if address not in study.texts.pictures and not address.startswith("data:"):
                yield (
                    f"{place} shows {address}, which is no picture in {folder}. Put it there, as "
                    f"one of {' '.join(PICTURES)}: the page loads nothing from other sites."
                )


def _contradiction(response: Response, key: str, answer: str | None) -> str | None:
    if answer is None:
        return None
    if key in PLACEHOLDERS:
        return None if PLACEHOLDERS[key] == answer else f"{key} is the key for {PLACEHOLDERS[key]}"
    if key in (response.no_key, response.yes_key) and response.counterbalance:
        return "the keys are swapped for half of the people"
    expected = response.yes_key if answer == "yes" else response.no_key
    return None if key == expected else f"the key for {answer} is {US_LABELS[expected]}"
