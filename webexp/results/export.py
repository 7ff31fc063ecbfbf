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
from webexp.study.messages import Device

Kind = Literal["human", "simulated"]
AUDIENCES: dict[Kind, Audience] = {"human": "people", "simulated": "simulated"}
FILES = {
    "human": ("trials.csv", "participants.csv", "methods.json", "recruiter-ids.csv"),
    "simulated": ("simulated-trials.csv", "simulated-participants.csv", "simulated-methods.json"),
}
_COUNTS = ["answers", "test_trials", "dropped_frames", *(f"trials_{flag}" for flag in TRIAL_FLAGS)]
_MEASURES = ["accuracy", "practice_accuracy", "catch_accuracy", "mean_rt_ms", "worst_duration_error_ms"]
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
        return _participants(records.participants(), kind)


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
    return [out / name for kind in kinds for name in FILES[kind]]


def _check_earlier_export(out: Path, kind: Kind, overwrite: bool) -> None:
    """The names are common ones, so a file that has one may be anything."""
    tests: list[Callable[[Path], bool]] = [
        lambda path: has_columns(path, ["answered_at"]) and holds_only(path, [kind]),
        lambda path: has_columns(path, ["observer", "consented_at"]),
        lambda path: b'"exclusion_when_collection_began"' in path.read_bytes(),
        lambda path: has_columns(path, ["observer", "recruiter_id"]),
    ]
    for name, is_ours in zip(FILES[kind], tests, strict=False):
        refuse_other_kind(out / name, "part of a study's export", is_ours)
        refuse_overwrite(out / name, overwrite)


def _write_export(study: Study, kind: Kind, folder: Path) -> None:
    trials, participants, settings = (folder / name for name in FILES[kind][:3])
    with read_records(study, AUDIENCES[kind]) as records:
        people = records.participants()
        table, described = _trials(records, people, kind), {"kind": kind} | methods(records, people)
    write_csv(table, trials)
    write_csv(_participants(people, kind), participants)
    with written_aside(settings) as partial:
        partial.write_text(json.dumps(described, indent=2, ensure_ascii=False) + "\n", encoding="utf-8")
    if kind == "human":
        payment = folder / FILES[kind][3]
        write_csv(_recruiter_ids(people), payment)
        payment.chmod(0o600)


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
        .astype(dict.fromkeys(("distractors", "targets", "occluders", "crossings", "encounters"), "Int64"))
        .round({"rt_ms": 1, "duration_ms": 1, "refresh_hz": 1, "size_px": 1})
        .assign(
            answered_at=_times(table["answered_at"]),
            excluded=excluded,
            exclusion_rules=exclusion_rules(records.config.exclusion),
        )
    )


def _participants(people: list[dict[str, Any]], kind: Kind) -> pd.DataFrame:
    people = [person for person in people if person["consented"] is not None]
    table = pd.DataFrame(people)
    devices = pd.DataFrame(
        [json.loads(person["device"] or "{}") for person in people], columns=[*Device.model_fields]
    )
    return pd.concat(
        [
            table[["observer"]].assign(kind=kind, group=table["group_name"], status=table["status"]),
            table[["excluded"]],
            pd.DataFrame(
                {f"{name}_at": _times(table[name]) for name in ("consented", "started", "finished")}
            ),
            _minutes(table),
            table[_MEASURES].astype(float).round(4),
            table[_COUNTS].astype(float).fillna(0).astype(int),
            pd.DataFrame(
                {f"flag_{flag}": [int(flag in p["flags"]) for p in people] for flag in PERSON_FLAGS}
            ),
            devices.drop(columns=["keyboard", "automation"]).convert_dtypes(),
            table[["texts"]],
        ],
        axis="columns",
    )


def _recruiter_ids(people: list[dict[str, Any]]) -> pd.DataFrame:
    table = pd.DataFrame(people)
    ids = table[["recruiter_id", "recruiter_study", "recruiter_session"]]
    as_text = ids.map(lambda id_: f"'{id_}" if _ALTERED.fullmatch(id_) else id_)
    return pd.concat([as_text, table[["observer", "status"]], _minutes(table)], axis="columns")


def _minutes(people: pd.DataFrame) -> pd.Series:
    return ((people["finished"].astype(float) - people["entered"]) / 60).round(1).rename("minutes")


def _times(seconds: pd.Series) -> pd.Series:
    moments = pd.to_datetime(seconds.astype(float) // 1, unit="s").to_numpy("datetime64[s]")
    return (pd.Series(moments.astype(str), index=seconds.index) + "Z").where(seconds.notna())
