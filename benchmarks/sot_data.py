"""Single-object tracking without the tracker: memory by a video's length, scoring's speed, and the intervals.

Scoring is timed, in CPU seconds, beside the got10k toolkit if that is installed.
"""

import contextlib
import importlib.util
import io
import subprocess
import sys
import tempfile
import time
from collections import defaultdict
from pathlib import Path

import numpy as np
from imageio_ffmpeg import get_ffmpeg_exe
from scipy.special import stdtrit

from baselines import sot

TRACK = """
import resource, sys
from baselines import sot

class Still(sot.Tracker):
    def start(self, frame, box):
        self.box = box
    def update(self, frame):
        return self.box

sot.track_sequences(Still(), sys.argv[1], sys.argv[1] + ".out", box=(50, 50, 40, 40), video=True)
whose = (resource.RUSAGE_SELF, resource.RUSAGE_CHILDREN)
print(*(resource.getrusage(who).ru_maxrss * (1 if sys.platform == "darwin" else 1024) for who in whose))
"""


def peak_memory(root: Path, frames: int) -> None:
    video = root / f"{frames}.mp4"
    source = ["-f", "lavfi", "-i", "testsrc=size=320x240", "-frames:v", str(frames), "-preset", "ultrafast"]
    subprocess.run([get_ffmpeg_exe(), "-v", "error", *source, video], check=True)
    printed = subprocess.run([sys.executable, "-c", TRACK, video], check=True, capture_output=True).stdout
    ours, ffmpeg = (int(word) / 1e6 for word in printed.split())
    print(f"{frames:7,} frames ({frames * 0.2304:,.0f} MB): {ours:.0f} MB, and ffmpeg {ffmpeg:.0f} MB")


def scoring(root: Path, sequences: int, frames: int) -> None:
    """Both read GOT-10k's layout, with one tracker's results."""
    rng, split, names = np.random.default_rng(0), root / "val", [f"s{n}" for n in range(sequences)]
    for name in names:
        folder, results = split / name, root / "GOT-10k" / "a" / name
        folder.mkdir(parents=True)
        results.mkdir(parents=True)
        truth = rng.uniform(50, 200, (frames, 4))
        np.savetxt(folder / "groundtruth.txt", truth, "%.4f", ",")
        boxes = np.vstack([truth[0], rng.normal(truth[1:], 5)])
        np.savetxt(results / f"{name}_001.txt", boxes, "%.3f", ",")
        (results / f"{name}_time.txt").write_text("1\n" * frames)
        for label, value in (("cover", 8), ("absence", 0), ("cut_by_image", 0)):
            (folder / f"{label}.label").write_text(f"{value}\n" * frames)
        (folder / "meta_info.ini").write_text("[METAINFO]\nresolution: (640, 480)\n")
        for frame in range(frames):
            (folder / f"{frame + 1:08d}.jpg").touch()
    (split / "list.txt").write_text("\n".join(names))
    score = sot.score_sequences  # The import is not timed.
    began = time.process_time()
    overlap = score(split, root / "GOT-10k" / "a").table.AO.iloc[-1]
    ours = time.process_time() - began
    print(f"{sequences} sequences of {frames:,} frames: {ours:.2f} s, AO {overlap:.6f}")
    if importlib.util.find_spec("got10k"):
        from got10k.experiments import ExperimentGOT10k

        experiment = ExperimentGOT10k(str(root), "val", str(root), str(root / "report"))
        experiment.plot_curves = lambda *arguments: None
        began = time.process_time()
        with contextlib.redirect_stdout(io.StringIO()):
            overlap = 100 * experiment.report(["a"])["a"]["overall"]["ao"]
        theirs = time.process_time() - began
        print(f"    the toolkit: {theirs:.2f} s, {theirs / ours:.1f} times as long, AO {overlap:.6f}")


def gains(rng: np.random.Generator, count: int) -> dict[str, np.ndarray]:
    """One tracker's lead on each sequence, in three ways that each come to 3 points in all."""
    return {
        "normal": rng.normal(3, 10, count),
        "one in five apart": np.where(
            rng.random(count) < 0.2, rng.normal(15, 30, count), rng.normal(0, 3, count)
        ),
        "one in twenty won": np.where(rng.random(count) < 0.05, rng.uniform(40, 80, count), 0),
    }


def coverage(sequences: int, draws: int = 2000) -> None:
    """How often the 95% interval holds the truth: ours, ours with unequal weights, and Student's."""
    rng, found = np.random.default_rng(0), defaultdict(list)
    for _ in range(draws):
        for name, lead in gains(rng, sequences).items():
            pair = lead.clip(0, 100), (-lead).clip(0, 100)
            weights = rng.lognormal(0, 0.8, sequences)
            arm = stdtrit(sequences - 1, 0.975) * lead.std(ddof=1) / sequences**0.5
            ours, pooled = (sot.paired_interval(*pair, each)[1:] for each in (None, weights))
            found[name].append([ours, pooled, (lead.mean() - arm, lead.mean() + arm)])
    for name, ends in found.items():
        low, high = np.moveaxis(ends, 2, 0)
        covered, widths = ((low <= 3) & (high >= 3)).mean(0), np.median(high - low, axis=0)
        columns = zip(("ours", "pooled", "Student's"), covered, widths, strict=True)
        print(
            f"{sequences:4} sequences, {name}:",
            "; ".join("{} {:.1%}, {:.1f} wide".format(*c) for c in columns),
        )


def main() -> None:
    with tempfile.TemporaryDirectory() as root:
        for frames in (300, 6000):
            peak_memory(Path(root), frames)
        scoring(Path(root, "short"), 180, 120)
        scoring(Path(root, "long"), 30, 2500)
    for sequences in (10, 30, 100):
        coverage(sequences)


if __name__ == "__main__":
    main()
