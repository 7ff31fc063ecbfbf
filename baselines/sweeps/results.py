"""Picking among a sweep's runs by validation, and gathering the picked runs' trials."""

from collections import defaultdict
from dataclasses import dataclass
from statistics import fmean
from typing import Any

import pandas as pd

from baselines.observers.trained import run_columns
from baselines.runs.folder import Run
from baselines.sweeps.folder import refuse_changes, sweep_record, taking_turns
from baselines.sweeps.jobs import is_done, run_of, scores_file
from baselines.sweeps.plan import Job, Sweep
from pathtracker.formats.tables import reserved_table, write_csv
from pathtracker.formats.trials import read_trials, reserved_trials, save_trials
from pathtracker.support.errors import UserError
from pathtracker.support.staging import staged

RUNS = "runs.csv"
TRIALS = "trials.csv"
_CHANCE = {"accuracy": 0.5, "loss": 0.693}


@dataclass(frozen=True)
class Results:
    """A row for each job, and the trials of the picked ones; None until a job has been scored."""

    runs: pd.DataFrame
    trials: pd.DataFrame | None

    @property
    def left(self) -> int:
        """How many jobs are not done."""
        return int((~self.runs["status"].isin(("finished", "diverged"))).sum())


def collect(sweep: Sweep) -> Results:
    """Pick among the jobs that are done so far, and write runs.csv and trials.csv in the sweep's folder."""
    if not sweep_record(sweep):
        raise UserError(f"The sweep in {sweep.folder} has not started.")
    refuse_changes(sweep)
    done = [job for job in sweep.jobs if is_done(job)]
    picked = _pick(done, sweep.config.pick)
    runs = pd.DataFrame([_row(job, job in done, job in picked) for job in sweep.jobs]).convert_dtypes()
    trials = _trials(picked) if picked else None
    with (
        taking_turns(sweep),
        reserved_table(sweep.folder / RUNS, True, "a sweep's table of runs", ("run", "status", "picked")),
        reserved_trials(sweep.folder / TRIALS, overwrite=True),
        staged(sweep.folder) as stage,
    ):
        write_csv(runs, stage.path / RUNS)
        stage.outdated.append(sweep.folder / TRIALS)
        if trials is not None:
            save_trials(trials, stage.path / TRIALS)
    return Results(runs, trials)


def _trials(picked: list[Job]) -> pd.DataFrame:
    # Taken from the runs, as scores that an earlier version stored have fewer of these columns.
    about = {job.name: run_columns(run) for job in picked if (run := run_of(job))}
    trials = pd.concat(
        [read_trials(scores_file(job)).assign(**about.get(job.name, {}), run=job.name) for job in picked]
    )
    trials = trials.drop_duplicates(["observer", "stimulus"], ignore_index=True)
    # A model that answers each video once is one observer, though it was trained anew for each dataset.
    once = ~trials.duplicated(["model", "stimulus"]).groupby(trials["model"]).transform("any")
    trials["observer"] = trials["observer"].mask(once, trials["model"])
    # What its runs do not share, such as a seed, is not that observer's. `run` leads to it in runs.csv.
    # The status stays, so that the report names a pick that diverged.
    for column in set().union(*about.values()) - {"status"}:
        varies = trials.groupby("observer")[column].transform("nunique", dropna=False) > 1
        trials[column] = trials[column].mask(varies)
    return trials


def _best(job: Job) -> dict[str, float] | None:
    run = run_of(job)
    return run.best if run else None


def _merit(jobs: list[Job]) -> tuple[float, float]:
    """Mean validation accuracy, then loss. A seed that diverged at once counts against its rate."""
    scores = [_best(job) or _CHANCE for job in jobs]
    return fmean(score["accuracy"] for score in scores), -fmean(score["loss"] for score in scores)


def _pick(done: list[Job], rule: str) -> list[Job]:
    picked = [job for job in done if job.options is None]
    rivals: dict[tuple[object, ...], dict[object, list[Job]]] = defaultdict(lambda: defaultdict(list))
    for job in done:
        if job.options:
            candidate = job.options.lr if rule == "rate" else job.name
            rivals[job.model, job.options.recipe, job.data.name][candidate].append(job)
    for candidates in rivals.values():
        usable = [jobs for jobs in candidates.values() if any(map(_best, jobs))]
        picked += filter(_best, max(usable, key=_merit, default=[]))
    return picked


def _status(run: Run | None, done: bool) -> str:
    if not done:
        return "unfinished" if run else "not started"
    return run.status if run else "finished"  # A tracker has no run.


def _row(job: Job, done: bool, picked: bool) -> dict[str, Any]:
    run = run_of(job)
    record, best = run.record if run else {}, _best(job) or {}
    return {
        "run": job.name,
        "model": job.model,
        "data": job.data.name,
        "recipe": job.options and job.options.recipe,
        "lr": run.settings["lr"] if run else job.options and job.options.lr,
        "seed": job.options and job.options.seed,
        "status": _status(run, done),
        "steps": record.get("step"),
        "minutes": round(record["seconds"] / 60, 2) if "seconds" in record else None,
        "videos_seen": sum(record["seen"].values()) if "seen" in record else None,
        "validation_accuracy": best.get("accuracy"),
        "picked": int(picked),
    }
