"""A study's answers as tables. Reading never holds up a running server."""

import json
import re
from collections.abc import Callable
from pathlib import Path
from typing import Any, Literal

import pandas as pd

from pathtracker.formats.tables import has_columns, write_csv
from pathtracker.formats.trials import holds_only
from pathtracker.support.errors import UserError
from pathtracker.support.files import PathLike, refuse_other_kind, refuse_overwrite, written_aside
from pathtracker.support.staging import staged
from webexp.results.methods import exclusion_rules, methods
from webexp.results.records import PERSON_FLAGS, TRIAL_FLAGS, Records, has_answers, read_records
from webexp.study.folder import Audience, Study

Kind = Literal["human", "simulated"]
AUDIENCES: dict[Kind, Audience] = {"human": "people", "simulated": "simulated"}
FILES = {
    "human": ("trials.csv", "participants.csv", "methods.json", "recruiter-ids.csv", "private-replies.csv"),
    "simulated": ("simulated-trials.csv", "simulated-participants.csv", "simulated-methods.json"),
}
PRIVATE_FILES = FILES["human"][3:]
"""These may identify people."""
_WHOLE = ("distractors", "targets", "occluders", "crossings", "encounters", "confidence", "confidence_levels")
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


def trial_table(folder: PathLike, kind: Kind | None = None) -> pd.DataFrame:
    """Every answer, with its `phase`, its flags and why it is `excluded`.

    These are people's answers. Until a person has answered they are the simulated ones; never both.
    """
    study = Study.load(folder)
    kind = _kinds(study, kind)[0]
    with read_records(study, AUDIENCES[kind]) as records:
        return _trials(records, records.participants(), kind)


def participant_table(folder: PathLike, kind: Kind | None = None) -> pd.DataFrame:
    """One row for each person who consented, without the recruiter's id."""
    study = Study.load(folder)
    kind = _kinds(study, kind)[0]
    with read_records(study, AUDIENCES[kind]) as records:
        return _participants(records, records.participants(), kind)


def export_study(folder: PathLike, out: PathLike | None = None, *, overwrite: bool = False) -> list[Path]:
    """Write the tables into `out`, by default the study's `export` folder. Returns the files."""
    study = Study.load(folder)
    out = study.folder / "export" if out is None else Path(out)
    if out.is_file() or out.suffix == ".csv":
        raise UserError(f"{out} names a file; an export is several files and needs a folder.")
    kinds = _kinds(study, None)
    with staged(out) as stage:
        for kind in kinds:
            _check_earlier_export(out, kind, overwrite)
            _write_export(study, kind, stage.path)
            stage.outdated += [out / name for name in FILES[kind]]
    return [out / name for kind in kinds for name in FILES[kind] if (out / name).exists()]


def _check_earlier_export(out: Path, kind: Kind, overwrite: bool) -> None:
    """The names are common ones, so a file that has one may be anything."""
    tests: list[Callable[[Path], bool]] = [
        lambda path: has_columns(path, ["answered_at"]) and holds_only(path, [kind]),
        lambda path: has_columns(path, ["observer", "consented_at"]),
        lambda path: b'"exclusion_when_collection_began"' in path.read_bytes(),
        lambda path: has_columns(path, ["observer", "recruiter_id"]),
        lambda path: has_columns(path, ["observer", "question", "reply"]),
    ]
    for name, is_ours in zip(FILES[kind], tests, strict=False):
        refuse_other_kind(out / name, "part of a study's export", is_ours)
        refuse_overwrite(out / name, overwrite)


def _write_export(study: Study, kind: Kind, folder: Path) -> None:
    trials, participants, settings = (folder / name for name in FILES[kind][:3])
    with read_records(study, AUDIENCES[kind]) as records:
        people = records.participants()
        table, described = _trials(records, people, kind), {"kind": kind} | methods(records, people)
        shared, private = _participants(records, people, kind), _private_replies(records, people)
    write_csv(table, trials)
    write_csv(shared, participants)
    with written_aside(settings) as partial:
        partial.write_text(json.dumps(described, indent=2, ensure_ascii=False) + "\n", encoding="utf-8")
    if kind == "human":
        for name, content in zip(PRIVATE_FILES, (_recruiter_ids(people), private), strict=True):
            if len(content):
                write_csv(content, folder / name)
                (folder / name).chmod(0o600)


def _kinds(study: Study, wanted: Kind | None) -> list[Kind]:
    kinds = [kind for kind in AUDIENCES if wanted in (None, kind) and has_answers(study, AUDIENCES[kind])]
    if not kinds:
        raise UserError(
            f"{study.folder} has no {f'{wanted} ' if wanted else ''}answers yet. "
            "Collect some with `pathtracker experiment serve`, or try `pathtracker experiment simulate`."
        )
    return kinds


def _trials(records: Records, people: list[dict[str, Any]], kind: Kind) -> pd.DataFrame:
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


def _participants(records: Records, people: list[dict[str, Any]], kind: Kind) -> pd.DataFrame:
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


def _private_replies(records: Records, people: list[dict[str, Any]]) -> pd.DataFrame:
    observers = {person["id"]: person["observer"] for person in people}
    rows = [
        (observers[participant], name, str(reply))
        for name, given in records.replies().items()
        if not _is_shared(records, name)
        for participant, reply in given.items()
    ]
    return pd.DataFrame(rows, columns=["observer", "question", "reply"])


def _recruiter_ids(people: list[dict[str, Any]]) -> pd.DataFrame:
    table = pd.DataFrame(people)
    ids = table[["recruiter_id", "recruiter_study", "recruiter_session"]]
    as_text = ids.map(lambda id_: f"'{id_}" if _ALTERED.fullmatch(id_) else id_)
    known = table[["observer", "status", "minutes"]].assign(arrived_at=_times(table["entered"]))
    return pd.concat([as_text, known], axis="columns")


def _times(seconds: pd.Series) -> pd.Series:
    moments = pd.to_datetime(seconds.astype(float) // 1, unit="s").to_numpy("datetime64[s]")
    return (pd.Series(moments.astype(str), index=seconds.index) + "Z").where(seconds.notna())
