"""Validating a study before it is served, and saying what the recruiter needs to know."""

from contextlib import closing
from dataclasses import dataclass

from pathtracker.support.files import PathLike
from webexp.results.methods import exclusion_rules, response_in_words, staircase_in_words
from webexp.results.records import read_records
from webexp.results.status import Table, video_shortages
from webexp.study import recruiters
from webexp.study.config import Group
from webexp.study.folder import Study
from webexp.study.lock import is_locked, refuse_changes
from webexp.study.proofreading import notes_on_texts, refuse_wrong_texts
from webexp.study.schedule import expected_minutes
from webexp.study.stimuli import LABELS, Stimuli, sources

_OUTCOMES = {
    "finished": "Completion code",
    "declined": "No-consent code",
    "incompatible": "Incompatible-device code",
}


@dataclass(frozen=True)
class Checked:
    groups: Table
    facts: dict[str, str]
    notes: list[str]
    is_ready: bool
    """False while people could not be given their credit. Then only the preview opens."""


def check_study(folder: PathLike) -> Checked:
    """Raise a UserError if the study should not be served as it stands. Changes no data."""
    study = Study.load(folder)
    config, settings = study.config, study.config.recruitment
    refuse_wrong_texts(study)
    with closing(Stimuli(study)) as stimuli, read_records(study, "people") as records:
        refuse_changes(records.db, stimuli)
        locked, groups = is_locked(records.db), describe_groups(stimuli)
        # Videos that were added since the server started are not in the database yet.
        is_current = records.settings == stimuli.locked_settings()
        notes = [*notes_on_texts(study), *_notes(study), *(video_shortages(records) if is_current else ())]
    facts = {
        "Trials": f"{config.practice.trials} practice, {config.test.trials} test, "
        f"{config.catch.trials} catch",
        "Answers": response_in_words(config.response),
        "Exclusion": exclusion_rules(config.exclusion),
        "Design": "locked, because people have started" if locked else "open to change until someone starts",
        "Recruiter": settings.platform,
    }
    if config.staircase.factor:
        facts["Staircase"] = staircase_in_words(config.staircase)
    if config.questions:
        facts["Questions"] = ", ".join(f"{question.name} ({question.when})" for question in config.questions)
    facts |= links(study, recruiters.base_url(settings))
    facts |= {_OUTCOMES[status]: code for status, code in recruiters.codes(settings).items()}
    if target := recruiters.return_url(settings, "finished", "ID"):
        facts["Finishers go to"] = target
    return Checked(groups, facts, notes, is_ready=recruiters.is_ready(settings))


def links(study: Study, base: str) -> dict[str, str]:
    return {
        "Link for participants": recruiters.entry_url(study.config.recruitment, base),
        "Preview (takes no place)": f"{base}preview/{study.key('preview')}/",
        "Dashboard (keep it secret)": f"{base}dashboard/{study.key('dashboard')}",
    }


def describe_groups(stimuli: Stimuli) -> Table:
    header = ["Group", "People", "Conditions", "Test videos", "Viewers per video", "Expected duration"]
    return Table("Groups", header, [_describe(stimuli, group) for group in stimuli.study.config.groups])


def _describe(stimuli: Stimuli, group: Group) -> list[object]:
    config, datasets = stimuli.study.config, [stimuli.datasets[file] for file in group.test]
    tests = [source for source in sources(config, group) if source.phase == "test"]
    videos = sum(
        len(stimuli.order[source.file, label][: source.pool]) for source in tests for label in LABELS
    )
    viewers = f"{group.people * config.test.trials / videos:.3g}" if tests[0].pool else "1"
    conditions = ", ".join(dataset.condition for dataset in datasets)
    if config.staircase.factor:
        ends = [
            [stimuli.datasets[ladder[end]].condition for end in (0, -1)] for ladder in config.ladders(group)
        ]
        conditions, viewers = ", ".join(map(" to ".join, ends)), f"{viewers} on average"
    return [group.name, group.people, conditions, videos, viewers, f"{expected_minutes(stimuli, group)} min"]


def _notes(study: Study) -> list[str]:
    settings, notes = study.config.recruitment, []
    if not study.config.contact:
        notes.append("Set `contact` in study.toml, so that people know whom to tell if something goes wrong.")
    if settings.platform != "lab" and not settings.public_url.startswith("https://"):
        notes.append("Before you recruit, set recruitment.public_url to the study's https:// address.")
    if not recruiters.is_ready(settings):
        notes.append(
            "Give SONA the link for participants. Then paste SONA's client-side completion URL into "
            "recruitment.return_url. Until then, only the preview opens."
        )
    return notes
