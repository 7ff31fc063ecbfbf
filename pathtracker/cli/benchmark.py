"""`pathtracker benchmark`."""

from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from pathtracker.cli.common import print_table, progress, suggest
from pathtracker.cli.observers import KINDS, Device, Endpoint, Vlm, Weights, find_observers
from pathtracker.support.errors import UserError
from pathtracker.support.wording import counted, listed

if TYPE_CHECKING:
    from baselines.benchmark.entries import Entry


def command(
    observers: Annotated[
        list[str] | None, typer.Argument(help=f"{KINDS} With none, only the videos are written.")
    ] = None,
    suite: Annotated[
        str, typer.Option(help="tracking-1, or paper for the paper's six conditions.")
    ] = "tracking-1",
    videos: Annotated[
        int | None, typer.Option(help="For a partial run: so many of each track's 1,000 videos.")
    ] = None,
    out: Annotated[Path, typer.Option(help="Folder to write, or to go on in.")] = Path("benchmark"),
    name: Annotated[list[str] | None, typer.Option(help="Another name, once for each observer.")] = None,
    weights: Weights = None,
    device: Device = None,
    endpoint: Endpoint = None,
    vlm: Vlm = None,
    overwrite: Annotated[
        bool, typer.Option("--overwrite", help="Discard these observers' earlier answers.")
    ] = False,
    same_model: Annotated[
        bool, typer.Option("--same-model", help="Go on after a change that cannot affect earlier answers.")
    ] = False,
) -> None:
    """Score models on a fixed suite of videos, beside the baselines. Run it again to resume or add more."""
    from baselines.benchmark.folder import PAGE, SCORES, TRIALS, VIDEOS
    from baselines.benchmark.running import run_benchmark

    found = find_observers(observers or [], weights, device, endpoint, vlm)
    if name and not len(set(name)) == len(name) == len(found):
        raise UserError(
            f"Give a different --name for each of the {counted(len(found), 'observer')}, in order."
        )
    named = dict(zip(name, found, strict=True)) if name else found
    with progress(f"Running {suite}") as advance:
        results = run_benchmark(
            named,
            out,
            suite=suite,
            videos=videos,
            overwrite=overwrite,
            same_model=same_model,
            advance=advance,
            say=partial(print, flush=True),
        )
    if not results.entries:
        print(f"Wrote the videos of {suite} and their Croissant card to {out / VIDEOS}")
        suggest("export", out / VIDEOS, "--format", "mp4", "--out", f"{out}-export")
        return
    _print_scores(results.entries)
    print(f"Wrote {SCORES}, {TRIALS} and {PAGE} to {out}")
    print(f"Next: open {(out / PAGE).absolute()}")


def _print_scores(entries: list["Entry"]) -> None:
    from baselines.benchmark.wording import interval, percent
    from pathtracker.stimuli.suites import VIDEOS_PER_TRACK

    suite, videos = entries[0].suite, entries[0].videos
    rows = [[track, *(percent(entry.accuracy(track).value) for entry in entries)] for track in suite.tracks]
    rows.append(["score", *(percent(entry.accuracy().value) for entry in entries)])
    rows.append(["95% interval", *(interval(entry.accuracy()) for entry in entries)])
    print_table([suite.name, *(entry.name for entry in entries)], rows)
    for entry in entries:
        if entry.declined:
            print(f"{entry.name} cannot take {listed(entry.declined, 9)}. The page says why.")
        if entry.frames_sent:
            print(f"{entry.name} was sent at most {entry.frames_sent} frames of a video.")
        if entry.unanswered():
            print(f"{entry.name} left {counted(entry.unanswered(), 'video')} unanswered, each half right.")
    if videos < VIDEOS_PER_TRACK:
        print(f"This is a partial run, on {videos} of each track's {VIDEOS_PER_TRACK:,} videos.")
