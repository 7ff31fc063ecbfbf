"""The speed of `pathtracker mot`, in CPU time, each beside a baseline from the same run.

TUD-Campus is included if PATHTRACKER_REFERENCE_DATA names a folder that holds it.
"""

import contextlib
import io
import os
import shutil
import tempfile
import time
from collections.abc import Callable
from dataclasses import replace
from pathlib import Path

import numpy as np
import torch
import trackeval
from PIL import Image

from baselines import mot
from baselines.mot.mo3tr.architecture import SIZES
from baselines.mot.mo3tr.inference import track
from baselines.mot.mo3tr.network import MO3TR
from pathtracker.cli.common import print_table

CASES = {
    "default": (mot.SceneSettings(), 10),
    "crowded": (mot.SceneSettings(640, 480, 24, objects=60, frames=200, occluders=12), 1),
}


def seconds(work: Callable[[], object], repeats: int = 2) -> float:
    """The quickest of a few runs, which leaves out imports and compilation."""
    times = []
    for _ in range(repeats):
        began = time.process_time()
        work()
        times.append(time.process_time() - began)
    return min(times)


def row(name: str, frames: int, ours: float, baseline: str, theirs: float) -> list[str]:
    return [name, f"{frames / ours:,.0f}", baseline, f"{frames / theirs:,.0f}", f"{theirs / ours:.2f}"]


def sort_row(name: str, folder: Path, out: Path, frames: int) -> list[str]:
    def copy() -> None:
        for sequence in mot.find_sequences(folder):
            table = np.loadtxt(sequence.folder / "det" / "det.txt", delimiter=",")
            np.savetxt(out / "copy", table, "%.2f", ",")

    ours = seconds(lambda: mot.track_sequences(mot.Sort(), folder, out, overwrite=True), 10)
    return row(f"SORT, {name}", frames, ours, "NumPy copying the text", seconds(copy, 10))


def official_scores(folder: Path, trackers: Path) -> None:
    names = dict.fromkeys(sequence.name for sequence in mot.find_sequences(folder))
    places = {"GT_FOLDER": str(folder), "TRACKERS_FOLDER": str(trackers), "TRACKER_SUB_FOLDER": ""}
    with contextlib.redirect_stdout(io.StringIO()):
        dataset = trackeval.datasets.MotChallenge2DBox({**places, "SEQ_INFO": names, "SKIP_SPLIT_FOL": True})
        options = dict.fromkeys(("PRINT_RESULTS", "OUTPUT_SUMMARY", "OUTPUT_DETAILED", "PLOT_CURVES"), False)
        metrics = [trackeval.metrics.HOTA(), trackeval.metrics.CLEAR(), trackeval.metrics.Identity()]
        trackeval.Evaluator({**options, "LOG_ON_ERROR": None}).evaluate([dataset], metrics)


def scene_rows(name: str, settings: mot.SceneSettings, count: int, root: Path) -> list[list[str]]:
    folder, out, frames = root / "scenes", root / "trackers" / "sort", count * settings.frames
    writing = seconds(lambda: mot.write_sequences(folder, settings, count, overwrite=True))
    picture = Image.fromarray(mot.find_sequences(folder)[0].image(1))
    saving = seconds(lambda: [picture.save(root / f"{n}.png") for n in range(frames)], 1)
    rows = [row(f"generate, {name}", frames, writing, "Pillow saving the frames", saving)]
    rows.append(sort_row(name, folder, out, frames))
    ours, theirs = (
        seconds(lambda: mot.score_sequences(folder, out)),
        seconds(lambda: official_scores(folder, out.parent)),
    )
    return [*rows, row(f"score, {name}", frames, ours, "trackeval's own program", theirs)]


def network_row() -> list[str]:
    """Untrained, with five tracks in each video, as many as the default scenes have objects."""
    network = MO3TR(replace(SIZES["small"], piq=False)).eval()
    network.heads.classes.bias.data[1] = 50
    first = mot.Rows.of([1] * 5, -1, [[4 + 16 * (n % 4), 4 + 16 * (n // 4), 8, 8] for n in range(5)])
    frames = np.zeros((60, 20, 64, 64, 3), np.uint8)

    def tracked(videos: int) -> float:
        return (
            seconds(lambda: track(network, frames[:, :videos], [(64, 64)] * videos, public=[first] * videos))
            / videos
        )

    return row("small MO3TR, 20 sequences", len(frames), tracked(20), "one sequence at a time", tracked(1))


def main() -> None:
    torch.set_num_threads(1)
    rows = []
    with tempfile.TemporaryDirectory() as scratch:
        for name, case in CASES.items():
            rows += scene_rows(name, *case, Path(scratch, name))
        campus = Path(os.environ.get("PATHTRACKER_REFERENCE_DATA", ""), "TUD-Campus", "det.txt")
        if campus.is_file():
            (folder := Path(scratch, "TUD-Campus", "det")).mkdir(parents=True)
            shutil.copy(campus, folder)
            rows.append(sort_row("TUD-Campus", folder.parent, Path(scratch), 71))
    print_table(("work", "frames/s", "baseline", "frames/s", "ratio"), [*rows, network_row()])


if __name__ == "__main__":
    main()
