"""A study's answers as tables. Reading never holds up a running server."""

import json
from collections.abc import Callable
from pathlib import Path
from typing import Literal

import pandas as pd

from pathtracker.formats.tables import has_columns, write_csv
from pathtracker.formats.trials import holds_only
from pathtracker.support.errors import UserError
from pathtracker.support.files import PathLike, refuse_other_kind, refuse_overwrite, written_aside
from pathtracker.support.staging import staged
from webexp.results.frames import participants_frame, private_replies_frame, recruiter_ids_frame, trials_frame
from webexp.results.methods import methods
from webexp.results.records import has_answers, read_records
from webexp.study.folder import Audience, Study

Kind = Literal["human", "simulated"]
AUDIENCES: dict[Kind, Audience] = {"human": "people", "simulated": "simulated"}
FILES = {
    "human": ("trials.csv", "participants.csv", "methods.json", "recruiter-ids.csv", "private-replies.csv"),
    "simulated": ("simulated-trials.csv", "simulated-participants.csv", "simulated-methods.json"),
}
PRIVATE_FILES = FILES["human"][3:]
"""These may identify people."""


def trial_table(folder: PathLike, kind: Kind | None = None) -> pd.DataFrame:
    """Every answer, with its `phase`, its flags and why it is `excluded`.

    These are people's answers. Until a person has answered they are the simulated ones; never both.
    """
    study = Study.load(folder)
    kind = _kinds(study, kind)[0]
    with read_records(study, AUDIENCES[kind]) as records:
        return trials_frame(records, records.participants(), kind)


def participant_table(folder: PathLike, kind: Kind | None = None) -> pd.DataFrame:
    """One row for each person who consented, without the recruiter's id."""
    study = Study.load(folder)
    kind = _kinds(study, kind)[0]
    with read_records(study, AUDIENCES[kind]) as records:
        return participants_frame(records, records.participants(), kind)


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
        table, described = trials_frame(records, people, kind), {"kind": kind} | methods(records, people)
        shared, private = participants_frame(records, people, kind), private_replies_frame(records, people)
    write_csv(table, trials)
    write_csv(shared, participants)
    with written_aside(settings) as partial:
        partial.write_text(json.dumps(described, indent=2, ensure_ascii=False) + "\n", encoding="utf-8")
    if kind == "human":
        for name, content in zip(PRIVATE_FILES, (recruiter_ids_frame(people), private), strict=True):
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
