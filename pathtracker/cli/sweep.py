"""`pathtracker sweep`."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from pathtracker.cli.common import print_table, progress, suggest
from pathtracker.cli.train import Device, watched
from pathtracker.support.errors import UserError
from pathtracker.support.progress import part_of

if TYPE_CHECKING:
    from baselines.sweeps.plan import Sweep


def command(
    source: Annotated[
        str,
        typer.Argument(
            metavar="SWEEP.toml|PRESET", help="A file, or quick, paper, lesions, rescue or generalisation."
        ),
    ],
    out: Annotated[Path | None, typer.Option(help="The sweep's folder. By default sweeps/NAME.")] = None,
    dry_run: Annotated[
        bool, typer.Option("--dry-run", help="List what is left, and estimate the hours.")
    ] = False,
    partial: Annotated[
        bool, typer.Option("--partial", help="Train nothing; plot what is done so far.")
    ] = False,
    slurm: Annotated[
        bool | None, typer.Option("--slurm/--here", help="By default SLURM if the file has a slurm table.")
    ] = None,
    device: Device = None,
    overwrite: Annotated[
        bool, typer.Option("--overwrite", help="Start again the runs whose settings have changed.")
    ] = False,
) -> None:
    """Train models × learning rates × seeds, pick by validation, test and plot. Repeat it to resume."""
    from baselines.sweeps.jobs import changed_jobs
    from baselines.sweeps.plan import read_sweep
    from baselines.sweeps.running import run_sweep

    sweep = read_sweep(source, out)
    again = ["sweep", source, *(["--out", str(out)] if out else [])]
    for note in sweep.config.notes:
        print(f"Note: {note}")
    if dry_run:
        _print_estimate(sweep, device)
        suggest(*again)
        return
    failures = {}
    if not partial:
        failures = run_sweep(sweep, slurm=slurm, device=device, overwrite=overwrite, say=_say, watch=watched)
    # A run that failed to be replaced must not be plotted with those that were.
    left = len(failures) if failures and changed_jobs(sweep.jobs) else _plot(sweep)
    if failures:
        listed = "".join(f"\n  {name}: {reason}" for name, reason in list(failures.items())[:10])
        raise UserError(
            f"{len(failures)} of {len(sweep.jobs)} jobs failed; repeating tries them again.{listed}"
        )
    if left:
        suggest(*again)


def _say(line: str) -> None:
    print(line, flush=True)


def _hours(least: float, most: float) -> str:
    figures = (f"{hours:,.0f}" if hours >= 10 else f"{hours:.2f}" for hours in (least, most))
    return " to ".join(dict.fromkeys(figures))


def _print_estimate(sweep: "Sweep", device: str | None) -> None:
    from baselines.sweeps.folder import refuse_changes
    from baselines.sweeps.hours import estimate
    from baselines.training.devices import choose_device, hardware

    refuse_changes(sweep)
    with progress("Timing the networks") as advance:
        rows = estimate(sweep, device, advance)
    print_table(
        ("model", "trained on", "runs left", "hours"),
        ((row.model, row.data, row.runs, _hours(row.least_hours, row.most_hours)) for row in rows),
    )
    total = _hours(sum(row.least_hours for row in rows), sum(row.most_hours for row in rows))
    where = hardware(choose_device(device))
    print(f"{sum(row.runs for row in rows)} runs left: about {total} hours of training on one {where}.")
    if any(row.least_hours < row.most_hours for row in rows):
        print("The lower figure is for runs that stop as early as the paper's rule allows.")
    if missing := [wanted.count for path, wanted in sweep.generated.items() if not path.exists()]:
        print(f"It first generates {sum(missing):,} videos in {sweep.folder / 'data'}.")
    print("Nothing was written.")


def _plot(sweep: "Sweep") -> int:
    """Write the tables and the report of what is done, and return how many jobs are left."""
    import analysis
    from baselines.sweeps.folder import taking_turns
    from baselines.sweeps.results import RUNS, TRIALS, collect

    results = collect(sweep)
    diverged = int((results.runs["status"] == "diverged").sum())
    done = f"{len(sweep.jobs) - results.left} of {len(sweep.jobs)} jobs are done"
    print(f"{done}{f' ({diverged} diverged)' if diverged else ''}; {sweep.folder / RUNS} lists them all.")
    if results.trials is None:
        print("Nothing has been scored, so there is nothing to plot.")
        return results.left
    with taking_turns(sweep), progress("Plotting") as advance:
        found = analysis.analyze(sweep.folder / TRIALS, advance=part_of(advance, 0.5))
        report = analysis.write_report(found, sweep.folder / "report", True, part_of(advance, 0.5))
    # The analysis's figures, because it keeps apart test sets of different sources that share a name.
    accuracy = found.accuracy.query("condition != 'all'")
    pooled = [name for group in found.groups if len(group.members) > 1 for name in group.members]
    rows = (
        (row.observer, row.condition, f"{row.accuracy:.1%}", f"{row.low:.1%} to {row.high:.1%}")
        for row in accuracy[~accuracy["observer"].isin(pooled)].itertuples()
    )
    print_table(("picked by validation", "test videos", "accuracy", "95% interval"), rows)
    print(f"Wrote {sweep.folder / TRIALS} and {report}, with the figures beside it.")
    if results.left:
        print("These results are partial: the picks may change as more runs finish.")
    else:
        print(f"Next: open {report} in a browser.")
    return results.left
