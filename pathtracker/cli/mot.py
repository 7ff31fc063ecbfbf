"""`pathtracker mot`: multi-object scenes, trackers and scores."""

from contextlib import nullcontext
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from pathtracker.cli.common import Overwrite, print_table, progress, suggest
from pathtracker.cli.train import Device, Minutes, Seed, Steps, TensorBoard, say_finished, watched
from pathtracker.support.checks import only_given
from pathtracker.support.errors import UserError
from pathtracker.support.wording import counted

if TYPE_CHECKING:
    import pandas as pd

app = typer.Typer(
    no_args_is_help=True, help="Multi-object tracking: scenes, MO3TR, SORT and MOTChallenge's scores."
)

Sequences = Annotated[Path, typer.Argument(help="A MOTChallenge sequence folder, or a folder of them.")]
Results = Annotated[
    list[Path], typer.Argument(help="For each tracker, the folder of <sequence>.txt files, or one such file.")
]


@app.command()
def generate(
    out: Annotated[
        Path | None, typer.Option(help="The folder to write. By default data/mot-seedSEED.")
    ] = None,
    sequences: Annotated[int, typer.Option(help="How many sequences to write.")] = 20,
    frames: Annotated[int, typer.Option(help="Frames in each sequence.")] = 150,
    width: Annotated[int, typer.Option(help="Of the canvas, in pixels.")] = 64,
    height: Annotated[int, typer.Option(help="Of the canvas, in pixels.")] = 64,
    objects: Annotated[int, typer.Option(help="Objects at a time; one enters when another has left.")] = 5,
    object_size: Annotated[int, typer.Option(help="Each square's side, in pixels.")] = 8,
    speed: Annotated[float, typer.Option(help="At 1, an object moves 0.15 of its side in a frame.")] = 1.0,
    occluders: Annotated[int, typer.Option(help="Static rectangles that hide the objects.")] = 2,
    max_hidden: Annotated[
        int, typer.Option(help="The longest that an object is wholly hidden, in frames.")
    ] = 30,
    miss_rate: Annotated[float, typer.Option(help="det.txt: the chance of missing a visible object.")] = 0.0,
    noise: Annotated[
        float, typer.Option(help="det.txt: the deviation of centres and sides, in pixels.")
    ] = 0.0,
    false_alarms: Annotated[float, typer.Option(help="det.txt: false boxes in a frame, on average.")] = 0.0,
    min_visibility: Annotated[
        float, typer.Option(help="det.txt: the share of an object that must show.")
    ] = 0.01,
    seed: Annotated[int, typer.Option(help="Use another seed for training than for testing.")] = 0,
    overwrite: Overwrite = False,
) -> None:
    """Write scenes of identical objects and occluders as MOTChallenge folders."""
    from baselines.mot.generate import Detector, write_sequences
    from baselines.mot.scenes import SceneSettings

    settings = SceneSettings(width, height, object_size, objects, frames, occluders, max_hidden, speed)
    detector = Detector(miss_rate, noise, false_alarms, min_visibility)
    out = out or Path("data", f"mot-seed{seed}")
    with progress("Writing sequences") as advance:
        write_sequences(
            out, settings, sequences, detector=detector, seed=seed, overwrite=overwrite, advance=advance
        )
    print(f"Wrote {counted(sequences, 'sequence')} of {frames:,} frames to {out}")
    suggest("mot", "track", "sort", out, "--out", Path("tracks", "sort"), "--video")


@app.command()
def train(
    size: Annotated[str, typer.Option(help="small, or paper (DETR-R50; needs a GPU).")] = "small",
    data: Annotated[
        Path | None, typer.Option(help="Sequences with images and ground truth. By default fresh scenes.")
    ] = None,
    val: Annotated[
        Path | None, typer.Option(help="Validation sequences. By default the last tenth of --data's videos.")
    ] = None,
    piq: Annotated[
        bool | None,
        typer.Option("--piq/--no-piq", help="Predict the initiation queries; the small size does."),
    ] = None,
    image_size: Annotated[
        int | None,
        typer.Option(help="Scale the frames' shorter side to this. By default 64, or the paper's 800."),
    ] = None,
    pretrained: Annotated[
        bool, typer.Option(help="Start the paper's size from facebook/detr-resnet-50.")
    ] = True,
    steps: Steps = None,
    minutes: Minutes = None,
    lr: Annotated[float | None, typer.Option(help="AdamW's peak rate.")] = None,
    batch_size: Annotated[int | None, typer.Option(help="Clips in a step of stage 2.")] = None,
    seed: Seed = 0,
    out: Annotated[Path | None, typer.Option(help="The run's folder. By default one under runs/.")] = None,
    device: Device = None,
    tensorboard: TensorBoard = False,
    overwrite: Overwrite = False,
) -> None:
    """Train MO3TR: detection, then tracking. Ctrl-C saves, and the same command resumes."""
    from baselines.mot.mo3tr.training import train_mo3tr
    from baselines.training.devices import is_leader

    with watched("Training MO3TR") as listener:
        run = train_mo3tr(
            out or Path("runs", f"mo3tr-{size}-seed{seed}"),
            size,
            data=data,
            val=val,
            piq=piq,
            image_size=image_size,
            pretrained=pretrained,
            steps=steps,
            minutes=minutes,
            lr=lr,
            batch_size=batch_size,
            seed=seed,
            device=device,
            overwrite=overwrite,
            tensorboard=tensorboard,
            listener=listener,
        )
    if not is_leader():
        return
    say_finished(run, "IDF1")
    suggest("mot", "track", run.folder, "SEQUENCES", "--out", Path("tracks", run.name))


@app.command()
def track(
    tracker: Annotated[
        str, typer.Argument(help="sort, mo3tr-small, or the folder of a run from `mot train`.")
    ],
    sequences: Sequences,
    out: Annotated[Path, typer.Option(help="The folder for <sequence>.txt.")],
    video: Annotated[
        bool, typer.Option("--video", help="Also write <sequence>.mp4, with boxes and ids.")
    ] = False,
    max_age: Annotated[int | None, typer.Option(help="SORT: misses that a track survives (1).")] = None,
    min_hits: Annotated[
        int | None, typer.Option(help="SORT: matches before a track is reported (3).")
    ] = None,
    iou_threshold: Annotated[
        float | None, typer.Option(help="SORT: the least overlap of a match (0.3).")
    ] = None,
    min_confidence: Annotated[
        float | None, typer.Option(help="SORT: leave out detections below this.")
    ] = None,
    history: Annotated[
        int | None, typer.Option(help="MO3TR: frames of history to keep, 1 to 30 (30).")
    ] = None,
    public: Annotated[
        str | None, typer.Option(help="MO3TR: start tracks only on det.txt, by cd (centre distance) or iou.")
    ] = None,
    device: Device = None,
    overwrite: Overwrite = False,
) -> None:
    """Run SORT on detections, or a trained MO3TR on images."""
    from baselines.mot.tracking import Mo3tr, Sort, track_sequences
    from baselines.runs.shipped import shipped_runs

    for_sort = only_given(
        max_age=max_age, min_hits=min_hits, iou_threshold=iou_threshold, min_confidence=min_confidence
    )
    for_mo3tr = only_given(history=history, public=public and public.lower(), device=device)
    is_sort = tracker.lower() == "sort"
    names = ["sort", *shipped_runs("mo3tr")]
    if not is_sort and tracker not in names and not Path(tracker).is_dir():
        raise UserError(
            f"There is no tracker {tracker!r}. Give {', '.join(names)}, "
            "or the folder of a run from `mot train`."
        )
    if misplaced := list(for_mo3tr if is_sort else for_sort):
        name = misplaced[0]
        raise UserError(f"--{name.replace('_', '-')} is an option of {'MO3TR' if is_sort else 'SORT'} only.")
    chosen = Sort(**for_sort) if is_sort else Mo3tr(tracker, **for_mo3tr)
    with progress("Tracking") as advance:
        files = track_sequences(chosen, sequences, out, video=video, overwrite=overwrite, advance=advance)
    what = "tracks and videos" if video else "tracks"
    print(f"Wrote the {what} of {counted(len(files), 'sequence')} to {out}")
    suggest("mot", "score", sequences, out, "--out", out / "scores.csv")


@app.command()
def score(
    sequences: Sequences,
    results: Results,
    out: Annotated[Path | None, typer.Option(help="Also write the table to this CSV file.")] = None,
    mot20: Annotated[
        bool, typer.Option("--mot20", help="Use MOT20's rules also for sequences not named MOT20-*.")
    ] = False,
    overwrite: Overwrite = False,
) -> None:
    """Score one tracker, or several, against the ground truth with MOTChallenge's official code."""
    from baselines.mot.scoring import score_sequences
    from pathtracker.formats.tables import reserved_table, write_csv

    claim = (
        reserved_table(out, overwrite, "a table of scores", ("sequence", "mota")) if out else nullcontext()
    )
    with claim, progress("Scoring") as advance:
        table = score_sequences(sequences, *results, mot20=mot20, advance=advance)
        if out:
            write_csv(table, out)
    print_scores(table)
    if out:
        print(f"Wrote {out}")


def print_scores(table: "pd.DataFrame") -> None:
    """One tracker's scores on each sequence, or several trackers' combined scores."""
    if "tracker" in table:
        table = table.groupby("tracker", sort=False).tail(1).drop(columns="sequence")
    print_table(list(table.columns), table.round(1).itertuples(index=False))
