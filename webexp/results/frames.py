"""The exported tables' columns, from a study's records."""

import json
import re
from typing import Any

import pandas as pd

from webexp.results.methods import exclusion_rules
from webexp.results.records import PERSON_FLAGS, TRIAL_FLAGS, Records

_WHOLE = (
    "distractors",
    "targets",
    "occluders",
    "crossings",
    "encounters",
    "arranged_encounters",
    "confidence",
    "confidence_levels",
)
_COUNTS = ["answers", "test_trials", "dropped_frames", *(f"trials_{flag}" for flag in TRIAL_FLAGS)]
_MEASURES = ["accuracy", "practice_accuracy", "catch_accuracy", "mean_rt_ms", "worst_duration_error_ms"]
_DEVICE = ["refresh_hz", "pixel_ratio", "window_width", "window_height", "browser"]
_KEYS = ["no_key", "yes_key", "no_key_label", "yes_key_label"]
_MONTH = "jan|feb|mar|apr|may|jun|jul|aug|sep|sept|oct|nov|dec"
# Ids that a spreadsheet would turn into another number or a date. Short plain numbers survive as they are.
_ALTERED = re.compile(
    rf"(?![1-9]\d{{0,10}}$)(\d[\d.,/:% -]*(e[+-]?\d+)?|({_MONTH})[ -]?\d{{1,4}}|\d+[ -]?({_MONTH}))",
    re.IGNORECASE,
)


def trials_frame(records: Records, people: list[dict[str, Any]], kind: str) -> pd.DataFrame:
    rows = records.trials()
    rows.row_factory = None
    table = pd.DataFrame(rows.fetchall(), columns=[column[0] for column in rows.description])
    table.insert(1, "kind", kind)
    table["position"] = table.groupby(["participant", table["phase"] == "practice"]).cumcount() + 1
    excluded = table["participant"].map({person["id"]: person["excluded"] for person in people})
    for flag in records.config.exclusion.trials:
        excluded = excluded.mask((excluded == "") & (table[f"flag_{flag}"] == 1), flag)
    return (
        table.drop(columns=["participant", "error_ms"])
        .rename(columns={"position": "trial"})
        .astype(dict.fromkeys(_WHOLE, "Int64") | {"confidence_rt_ms": float})
        .round(dict.fromkeys(("rt_ms", "confidence_rt_ms", "duration_ms", "refresh_hz", "size_px"), 1))
        .assign(
            answered_at=_times(table["answered_at"]),
            excluded=excluded,
            exclusion_rules=exclusion_rules(records.config.exclusion),
        )
    )


def participants_frame(records: Records, people: list[dict[str, Any]], kind: str) -> pd.DataFrame:
    people = [person for person in people if person["consented"] is not None]
    table = pd.DataFrame(people)
    devices = [json.loads(person["device"] or "{}") for person in people]
    replies = {name: given for name, given in records.replies().items() if _is_shared(records, name)}
    return pd.concat(
        [
            table[["observer"]].assign(kind=kind, group=table["group_name"], status=table["status"]),
            table[["excluded"]],
            pd.DataFrame(
                {f"{name}_at": _times(table[name]) for name in ("consented", "started", "finished")}
            ),
            table[["minutes"]].astype(float),
            table[_MEASURES].astype(float).round(4),
            table[_COUNTS].astype(float).fillna(0).astype(int),
            pd.DataFrame(
                {f"flag_{flag}": [int(flag in p["flags"]) for p in people] for flag in PERSON_FLAGS}
            ),
            pd.DataFrame(devices, columns=_DEVICE).convert_dtypes(),
            table[["texts"]],
            pd.DataFrame(
                [_keys(records, *each) for each in zip(people, devices, strict=True)], columns=_KEYS
            ),
            pd.DataFrame(
                {f"q_{name}": table["id"].map(given).convert_dtypes() for name, given in replies.items()}
            ),
        ],
        axis="columns",
    )


def _keys(records: Records, person: dict[str, Any], device: dict[str, Any]) -> list[str | None]:
    """A person's keys for no and for yes, and what their keyboard prints on them."""
    if person["started"] is None:
        return [None] * len(_KEYS)
    codes = [records.settings["response.no_key"], records.settings["response.yes_key"]]
    if person["swapped_keys"]:
        codes.reverse()
    return [*codes, *(device.get("key_labels", {}).get(code) for code in codes)]


def _is_shared(records: Records, name: str) -> bool:
    return any(question.name == name and question.is_shared for question in records.config.questions)


def private_replies_frame(records: Records, people: list[dict[str, Any]]) -> pd.DataFrame:
    observers = {person["id"]: person["observer"] for person in people}
    rows = [
        (observers[participant], name, str(reply))
        for name, given in records.replies().items()
        if not _is_shared(records, name)
        for participant, reply in given.items()
    ]
    return pd.DataFrame(rows, columns=["observer", "question", "reply"])


def recruiter_ids_frame(people: list[dict[str, Any]]) -> pd.DataFrame:
    table = pd.DataFrame(people)
    ids = table[["recruiter_id", "recruiter_study", "recruiter_session"]]
    as_text = ids.map(lambda id_: f"'{id_}" if _ALTERED.fullmatch(id_) else id_)
    known = table[["observer", "status", "minutes"]].assign(arrived_at=_times(table["entered"]))
    return pd.concat([as_text, known], axis="columns")


def _times(seconds: pd.Series) -> pd.Series:
    moments = pd.to_datetime(seconds.astype(float) // 1, unit="s").to_numpy("datetime64[s]")
    return (pd.Series(moments.astype(str), index=seconds.index) + "Z").where(seconds.notna())
