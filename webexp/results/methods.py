"""What a methods section needs: the settings under which the answers were collected."""

import json
from typing import Any

from pathtracker.version import __version__
from webexp.results.records import Records
from webexp.study.config import FORMAT_VERSION, Exclusion
from webexp.study.database import read_meta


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


def methods(records: Records, people: list[dict[str, Any]]) -> dict[str, Any]:
    config, started = records.config, [person for person in people if person["started"] is not None]
    return {
        "format_version": FORMAT_VERSION,
        "pathtracker_version": __version__,
        "title": config.title,
        "summary": _summary(records, started),
        "design": records.settings,
        "quotas": {group.name: group.people for group in config.groups},
        "stimuli": [dict(row) for row in records.db.execute("SELECT * FROM files")],
        "exclusion": config.exclusion.model_dump(),
        "exclusion_when_collection_began": read_meta(records.db, "exclusion"),
        "recruitment": config.recruitment.model_dump(include={"platform", "timeout_minutes"}),
        "texts": {version: json.loads(text) for version, text in records.db.execute("SELECT * FROM texts")},
    }


def _summary(records: Records, started: list[dict[str, Any]]) -> str:
    value = {key.replace(".", "_"): setting for key, setting in records.settings.items()}
    finished = sum(person["status"] == "finished" for person in started)
    kept = sum(not person["excluded"] for person in started)
    protocol = "Each did {practice_trials} practice trials with feedback"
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
        "{playback_last_frame_ms} ms after it. Answers were given with the arrow keys, with no deadline."
    )
    return (
        f"Participants: {len(started)} started, {finished} finished, {kept} remain after exclusions. "
        f"{protocol.format(**value)} {exclusion_rules(records.config.exclusion)}"
    )
