"""Validating a study before it is served, and saying what the recruiter needs to know."""

from contextlib import closing
from dataclasses import dataclass
from statistics import mean

from pathtracker.support.files import PathLike
from webexp.results.methods import exclusion_rules
from webexp.results.status import Table
from webexp.study import recruiters
from webexp.study.config import Group
from webexp.study.database import snapshot
from webexp.study.folder import Study
from webexp.study.lock import is_locked, refuse_changes
from webexp.study.schedule import Schedule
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


def check_study(folder: PathLike) -> Checked:
    """Raise a UserError if the study cannot be served as it stands. Changes no data."""
    study = Study.load(folder)
    config, settings = study.config, study.config.recruitment
    with closing(Stimuli(study)) as stimuli, snapshot(study.database("people")) as db:
        refuse_changes(db, stimuli)
        locked, groups = is_locked(db), describe_groups(stimuli)
    facts = {
        "Trials": f"{config.practice.trials} practice, {config.test.trials} test, "
        f"{config.catch.trials} catch",
        "Exclusion": exclusion_rules(config.exclusion),
        "Design": "locked, because people have started" if locked else "open to change until someone starts",
        "Recruiter": settings.platform,
    }
    facts |= links(study, recruiters.base_url(settings))
    facts |= {_OUTCOMES[status]: code for status, code in recruiters.codes(settings).items()}
    if target := recruiters.return_url(settings, "finished", "ID"):
        facts["Finishers go to"] = target
    return Checked(groups, facts, _notes(study))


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
    minutes = Schedule(config).minutes(mean(dataset.frames for dataset in datasets))
    conditions = ", ".join(dataset.condition for dataset in datasets)
    return [group.name, group.people, conditions, videos, viewers, f"{minutes:.0f} min"]


def _notes(study: Study) -> list[str]:
    settings, notes = study.config.recruitment, []
    if "the researcher who invited you" in study.texts["consent"]:
        notes.append(
            f"{study.folder / 'texts' / 'consent.md'} is still the starter text. "
            "Put in your contact details and what your ethics board requires."
        )
    if settings.platform != "lab" and not settings.public_url.startswith("https://"):
        notes.append("Before you recruit, set recruitment.public_url to the study's https:// address.")
    return notes
