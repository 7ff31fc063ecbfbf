"""Does the InT follow several dots at a near miss? Its activity on the target and on the nearest distractor.

Each value is a map's mean over the channels at a dot's pixel, less the mean at that frame's far distractors.
Frames in which the two dots share a pixel are left out. A distractor that approaches has not met the target
yet, so it shows what merely spills over. One that leaves shows what it has taken along as well.
"""

import argparse
from pathlib import Path

import numpy as np
import pandas as pd
import torch
from matplotlib.figure import Figure

import baselines
from baselines.classification.logits import as_input
from baselines.models.int_circuit import InT
from pathtracker import Settings
from pathtracker.cli.common import print_table, progress
from pathtracker.stimuli.generator import draw_scenes
from pathtracker.stimuli.render import render
from pathtracker.stimuli.scenes import Scenes

MAPS = ("attention", "excitation")
EDGES = np.array([0.5, 1, 1.5, 2, 2.5, 3, 4, 5, 6, 8])
"""Of the bins of distance, in pixels. A distractor beyond the last is far."""
FIRST_FRAME = 8  # By then the activity has left the start marker.
ROLES = {"target": "#0072b2", "distractor, approaching": "#009e73", "distractor, leaving": "#d55e00"}


def readings(scenes: Scenes, maps: np.ndarray) -> pd.DataFrame:
    """A row for each video, frame and role, from maps (videos, frames, 32, 32)."""
    count, _, frames, _ = scenes.tracks.shape
    video, frame = np.indices((count, frames))
    at_dots = maps.reshape(count, frames, -1)[video[:, None], frame[:, None], scenes.pixels]
    distances = np.linalg.norm(scenes.tracks[:, 1:] - scenes.tracks[:, :1], axis=-1)
    far = distances > EDGES[-1]
    at_dots = at_dots - ((at_dots[:, 1:] * far).sum(axis=1) / np.maximum(far.sum(axis=1), 1))[:, None]
    nearest = distances.argmin(axis=1)
    distance = distances[video, nearest, frame]
    leaving = distance > distances[video, nearest, frame - 1]
    apart = scenes.pixels[video, nearest + 1, frame] != scenes.pixels[:, 0]
    kept = apart & far.any(axis=1) & (frame >= FIRST_FRAME) & (distance >= EDGES[0]) & (distance < EDGES[-1])
    shared = pd.DataFrame({"video": video[kept], "bin": np.digitize(distance[kept], EDGES) - 1})
    role = np.where(leaving, "distractor, leaving", "distractor, approaching")[kept]
    return pd.concat(
        [
            shared.assign(role="target", value=at_dots[:, 0][kept]),
            shared.assign(role=role, value=at_dots[video, nearest + 1, frame][kept]),
        ]
    )


def summary(rows: pd.DataFrame, videos: int) -> pd.DataFrame:
    """The mean for each role and bin, with a 95% interval from resampling the videos."""
    weights = np.random.default_rng(0).multinomial(videos, np.full(videos, 1 / videos), 2000)
    found = []
    for (role, place), own in rows.groupby(["role", "bin"]):
        sums, counts = (np.bincount(own["video"], each, videos) for each in (own["value"], None))
        low, high = np.percentile(weights @ sums / np.maximum(weights @ counts, 1), [2.5, 97.5])
        found.append((role, EDGES[place : place + 2].mean(), len(own), own["value"].mean(), low, high))
    return pd.DataFrame(found, columns=["role", "distance", "frames", "mean", "low", "high"])


def draw(summaries: dict[str, pd.DataFrame], title: str, out: Path) -> None:
    figure = Figure(figsize=(8, 3.3), layout="constrained")
    figure.suptitle(title, fontsize=10, parse_math=False)
    for axes, (name, table) in zip(figure.subplots(1, len(summaries)), summaries.items(), strict=True):
        axes.axhline(0, color="#666666", lw=0.6, ls="--")
        for role, colour in ROLES.items():
            own = table[table["role"] == role]
            axes.plot(own["distance"], own["mean"], "o-", color=colour, label=role, ms=3)
            axes.fill_between(own["distance"], own["low"], own["high"], color=colour, alpha=0.2, lw=0)
        axes.set(xlabel="Distance to the nearest distractor (px)", xlim=(0, EDGES[-1]))
        axes.set_ylabel(f"{name.capitalize()}, less that on far dots")
        axes.spines[["top", "right"]].set_visible(False)
    figure.legend(*axes.get_legend_handles_labels(), loc="outside lower center", ncols=3, frameon=False)
    figure.savefig(out, dpi=130)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("run", nargs="?", default="int-reversible", help="an InT's run, or shipped weights")
    parser.add_argument("--videos", type=int, default=400)
    parser.add_argument("--out", type=Path, default=Path(__file__).parents[1] / "docs/images/attention.png")
    arguments = parser.parse_args()
    network, settings = baselines.load_run(arguments.run), Settings(design="reversible")
    if not isinstance(network, InT):
        raise SystemExit(f"{arguments.run} is not an InT, so it has no attention.")
    scenes, traces = draw_scenes(settings, arguments.videos), []
    with progress("Tracing") as advance:
        for first in range(0, len(scenes), 4):
            videos = render(scenes[first : first + 4])
            traces.append(network.trace(as_input(torch.from_numpy(videos))))
            advance(len(videos) / len(scenes))
    summaries = {}
    for name in MAPS:
        maps = torch.cat([trace[name] for trace in traces]).numpy()
        summaries[name] = table = summary(readings(scenes, maps), len(scenes))
        rows = [(*row[:3], *(f"{value:.4f}" for value in row[3:])) for row in table.itertuples(index=False)]
        print_table([name, *table.columns[1:]], rows)
    draw(summaries, f"{arguments.run} on {len(scenes):,} {settings.condition} videos", arguments.out)
    print(f"Wrote {arguments.out}.")


if __name__ == "__main__":
    main()
