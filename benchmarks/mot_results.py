"""The results in docs/mo3tr.md: tuned SORT, and a trained MO3TR at each length of history (table VI).

    python benchmarks/mot_results.py [RUN ...] [--sequences 100]

SORT is tuned for IDF1 on the sequences of seed 1. Everything is scored on those of seed 2, which
`pathtracker mot generate --seed 2 --sequences 100` writes. Training draws from neither.
"""

import argparse
from itertools import product

import numpy as np
import pandas as pd

from baselines.mot import Detector, Rows, SceneSettings, Sort, load_mo3tr, score_rows
from baselines.mot.generate import draw_sequence
from baselines.mot.mo3tr.inference import track
from baselines.mot.mo3tr.task import idf1
from baselines.mot.scenes import Scene

SETTINGS = SceneSettings()
MAX_AGES = (1, 5, 10, 15, 20, 30, 40, 60, 150)
MIN_HITS = (0, 1, 2, 3)
IOU_THRESHOLDS = (0, 0.001, 0.01, 0.05, 0.1, 0.2, 0.3)


def sequences(seed: int, count: int) -> list[tuple[Scene, Rows]]:
    """Scenes, with the true box of every object of which any part shows."""
    return [draw_sequence(SETTINGS, Detector(), seed, number) for number in range(1, count + 1)]


def tuned_sorts(count: int) -> dict[str, Sort]:
    tuning = [(scene.truth(), detections) for scene, detections in sequences(1, count)]

    def best(candidates: list[Sort]) -> Sort:
        return max(candidates, key=lambda sort: idf1([(truth, sort.link(boxes)) for truth, boxes in tuning]))

    return {
        "SORT, defaults": Sort(),
        "SORT, max_age tuned": best([Sort(age) for age in MAX_AGES]),
        "SORT, all tuned": best([Sort(*values) for values in product(MAX_AGES, MIN_HITS, IOU_THRESHOLDS)]),
    }


def lead(truths: list[Rows], ours: list[Rows], theirs: list[Rows]) -> str:
    """The difference in IDF1, with a 95% interval from resampling the sequences."""
    draws = np.random.default_rng(0).integers(len(truths), size=(10_000, len(truths)))
    draws[0] = np.arange(len(truths))

    def resampled(tracks: list[Rows]) -> np.ndarray:
        pairs = list(zip(truths, tracks, strict=True))
        scores, boxes = np.array([(idf1([pair]), sum(map(len, pair))) for pair in pairs]).T
        return np.average(scores[draws], 1, boxes[draws])

    leads = resampled(ours) - resampled(theirs)
    return "{:+.1f} ({:+.1f} to {:+.1f})".format(leads[0], *np.percentile(leads, [2.5, 97.5]))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("runs", nargs="*", help="folders from `pathtracker mot train`")
    parser.add_argument("--sequences", type=int, default=100)
    arguments = parser.parse_args()

    scenes, detections = zip(*sequences(2, arguments.sequences), strict=True)
    truths = [scene.truth() for scene in scenes]
    hidden = np.concatenate([truth.visibility == 0 for truth in truths])
    print(
        f"{len(hidden):,} boxes of {sum(t.ids.max() for t in truths):,} objects, {hidden.mean():.1%} hidden"
    )
    sorts = tuned_sorts(arguments.sequences)
    results = {name: [sort.link(boxes) for boxes in detections] for name, sort in sorts.items()}
    for name, sort in sorts.items():
        print(f"{name}: {sort}")
    for run in arguments.runs:
        network, frames = load_mo3tr(run), np.stack([scene.render() for scene in scenes], 1)
        sizes = [(SETTINGS.width, SETTINGS.height)] * len(scenes)
        for history in (1, 10, 20, 30):
            results[f"{run}, history {history}"] = tracks = track(network, frames, sizes, history=history)
        for name in list(sorts)[1:]:
            print(f"IDF1 of {run} less that of {name}: {lead(truths, tracks, results[name])}")
    rows = {
        name: score_rows(("", *pair) for pair in zip(truths, tracks, strict=True)).iloc[-1, 1:]
        for name, tracks in results.items()
    }
    print(pd.DataFrame(rows).T.to_string(float_format="{:.1f}".format))


if __name__ == "__main__":
    main()
