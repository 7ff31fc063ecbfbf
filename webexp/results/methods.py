"""What a methods section needs: the settings under which the answers were collected."""

import json
from typing import Any

from pathtracker.version import __version__
from webexp.results.records import Records
from webexp.study.config import FORMAT_VERSION, Exclusion, Response, Staircase
from webexp.study.database import read_meta
from webexp.study.keys import key_in_words


def exclusion_rules(rules: Exclusion) -> str:
    meanings = {
        "failed_catch": f"under {rules.min_catch_accuracy:.0%} of catch trials correct",
        "low_accuracy": f"under {rules.min_accuracy:.0%} of test trials correct",
        "bad_timing": f"over {rules.max_dropped_frames} frames dropped, or a duration over one frame off",
    }

    def listed(flags: list[Any], too_fast: str) -> str:
        known = meanings | {"too_fast": too_fast}
        return ", ".join(f"{flag} ({known[flag]})" if flag in known else flag for flag in flags) or "none"

    people = listed(
        rules.participants, f"over {rules.max_too_fast:.0%} of answers under {rules.min_rt_ms} ms"
    )
    return (
        f"People left out: {people}. Trials left out: {listed(rules.trials, f'under {rules.min_rt_ms} ms')}."
    )


def response_in_words(response: Response) -> str:
    text = f"Yes was given with {key_in_words(response.yes_key)} and no with {key_in_words(response.no_key)}"
    if response.counterbalance:
        text += ", or the other way round, counterbalanced between people"
    text += ", with no deadline."
    if levels := response.confidence_levels:
        text += f" After each answer, people rated their confidence from 1 (guessing) to {levels} (certain)."
    return text


def staircase_in_words(staircase: Staircase) -> str:
    levels = ", ".join(f"{level:g}" for level in staircase.levels)
    return (
        f"A staircase chose each test video's {staircase.factor} from {levels}. It began at the lowest, "
        f"fell one level after an error, and rose one after {staircase.harder_after} right answers in a row, "
        "or after one until the first error."
    )


def methods(records: Records, people: list[dict[str, Any]]) -> dict[str, Any]:
    config, started = records.config, [person for person in people if person["started"] is not None]
    consented_to = "SELECT * FROM texts WHERE version IN (SELECT texts FROM participants)"
    return {
        "format_version": FORMAT_VERSION,
        "pathtracker_version": __version__,
        "title": config.title,
        "language": config.language,
        "summary": _summary(records, started),
        "design": records.settings,
        "quotas": {group.name: group.people for group in config.groups},
        "stimuli": [dict(row) for row in records.db.execute("SELECT * FROM files")],
        "exclusion": config.exclusion.model_dump(),
        "exclusion_when_collection_began": read_meta(records.db, "exclusion"),
        "recruitment": config.recruitment.model_dump(include={"platform", "timeout_minutes"}),
        "texts": {version: json.loads(text) for version, text in records.db.execute(consented_to)},
    }


def _summary(records: Records, started: list[dict[str, Any]]) -> str:
    value = {key.replace(".", "_"): setting for key, setting in records.settings.items()}
    finished = sum(person["status"] == "finished" for person in started)
    kept = sum(not person["excluded"] for person in started)
    protocol = "Each did {practice_trials} practice trials with feedback"
    if value["practice_show_path"]:
        protocol += " that showed the target's path"
    if value["practice_rounds"] > 1 and value["practice_min_correct"] > 0:
        protocol += (
            ", repeated until {practice_min_correct} were correct but at most {practice_rounds} times in all"
        )
    protocol += ", then {test_trials} test trials"
    if value["catch_trials"] > 0:
        protocol += " and {catch_trials} catch trials"
    protocol += (
        " without feedback. Videos played at {playback_frame_rate:g} frames a second, about 256 CSS pixels "
        "wide. The first frame stood for {playback_first_frame_ms} ms before a video, and the last for up to "
        "{playback_last_frame_ms} ms after it."
    )
    sentences = [
        f"Participants: {len(started)} started, {finished} finished, {kept} remain after exclusions.",
        protocol.format(**value),
        response_in_words(Response(**records.section("response"))),
    ]
    if value["staircase_factor"]:
        sentences.append(staircase_in_words(Staircase(**records.section("staircase"))))
    for when in ("before", "after"):
        if names := [question["name"] for question in value["questions"] if question["when"] == when]:
            sentences.append(f"Questions {when} the videos: {', '.join(names)}.")
    return " ".join([*sentences, exclusion_rules(records.config.exclusion)])
