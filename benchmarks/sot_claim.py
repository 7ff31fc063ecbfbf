"""The paper's claim that the InT makes a tracker tolerate changes of appearance, on held-out scenes.

    python benchmarks/sot_claim.py runs/control runs/circuit [--out claim] [--scenes 100] [--frames 30]

Every tracker is compared with the first, by AUC, with 95% intervals paired over the scenes. The comparison is
fair only if both had the same training in all, which `sot train --control` gives the plain tracker.
Each scene's boxes are kept, so the same command resumes.
"""

import argparse
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd
import xxhash

from baselines.classification.options import file_name
from baselines.sot import Tracker, follow, paired_interval, score_boxes
from baselines.sot.perturbations import PERTURBATIONS
from baselines.sot.registry import find_tracker
from baselines.sot.scenes import Scene, SceneSettings
from pathtracker.formats.tables import write_csv
from pathtracker.support.errors import UserError
from pathtracker.support.files import written_aside

CONDITIONS = ("clean", *PERTURBATIONS, "identical")
# Twice the pace, so that in a short scene the twins meet the target.
TWINS = {"distractors": 3, "likeness": 1.0, "occluders": 0, "speed": 2.0}
PERTURBED = "all perturbations"


def boxes_of(tracker: Tracker, scene: Scene, folder: Path) -> np.ndarray:
    """The tracker's boxes, from the file of an earlier run where there is one for these very pixels."""
    ends = (scene.frame(0), scene.frame(-1), scene.boxes)
    path = folder / f"{scene.name}-{xxhash.xxh3_64_hexdigest(b''.join(map(np.ndarray.tobytes, ends)))}.npy"
    if not path.exists():
        boxes = follow(tracker, scene)
        with written_aside(path) as partial, partial.open("wb") as file:
            np.save(file, boxes)
    return np.load(path)


def measure(condition: str, options: argparse.Namespace) -> pd.DataFrame:
    """AUC, with a row for each scene, and a column for each tracker and for a box that never moves."""
    settings = SceneSettings(frames=options.frames, split="test", photographs=options.photographs)
    if condition == "identical":
        settings = replace(settings, **TWINS)
    scenes = [Scene(settings, options.seed, number) for number in range(1, options.scenes + 1)]
    boxes = {"never moving": [scene.boxes[[0] * len(scene)] for scene in scenes]}
    for name in options.trackers:
        perturbation = condition if condition in PERTURBATIONS else None
        tracker = find_tracker(name, device=options.device, perturbation=perturbation)
        # By its weights, so that a run which has trained on is tracked anew.
        identity = xxhash.xxh32_hexdigest(tracker.identity().encode())
        folder = options.out / "boxes" / f"{file_name(tracker.name)}-{identity}" / condition
        boxes[name] = [boxes_of(tracker, scene, folder) for scene in scenes]
    measured = score_boxes(scenes, boxes).measured
    aucs = {name: [scene.scores["AUC"] for scene in of_tracker] for name, of_tracker in measured.items()}
    return pd.DataFrame(aucs, pd.Index([scene.name for scene in scenes], name="scene"))


def compared(condition: str, aucs: pd.DataFrame, trackers: list[str]) -> list[dict[str, object]]:
    baseline, *others = trackers
    return [
        {
            "condition": condition,
            "baseline": baseline,
            "tracker": name,
            "never_moving_AUC": aucs["never moving"].mean(),
            "baseline_AUC": aucs[baseline].mean(),
            "AUC": aucs[name].mean(),
            **paired_interval(aucs[name], aucs[baseline])._asdict(),
            "scenes": len(aucs),
        }
        for name in others
    ]


def report(options: argparse.Namespace) -> None:
    for name in options.trackers:  # so that a wrong name costs no work
        find_tracker(name, device=options.device)
    aucs = {}
    for condition in options.conditions:
        aucs[condition] = measure(condition, options)
        means = ", ".join(f"{name} {auc:.1f}" for name, auc in aucs[condition].mean().items())
        print(f"{condition}: {means}", flush=True)
    write_csv(pd.concat(aucs, names=["condition"]).reset_index(), options.out / "scenes.csv")
    if set(PERTURBATIONS) <= set(aucs):
        # The perturbations share their scenes, so each scene's mean is one sample.
        aucs[PERTURBED] = sum(aucs[name] for name in PERTURBATIONS) / len(PERTURBATIONS)
    table = pd.DataFrame(row for name, own in aucs.items() for row in compared(name, own, options.trackers))
    write_csv(table, options.out / "claim.csv")
    print(f"\n{table.round(1).to_string(index=False)}\nWrote claim.csv and scenes.csv in {options.out}")


def main(arguments: list[str] | None = None) -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("trackers", nargs="+", help="Names, runs or mymodule:factory; first the baseline.")
    parser.add_argument("--out", type=Path, default=Path("claim"))
    parser.add_argument("--scenes", type=int, default=100)
    parser.add_argument("--frames", type=int, default=30)
    parser.add_argument("--conditions", nargs="+", choices=CONDITIONS, default=CONDITIONS)
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--photographs", type=Path, help="The folder that the trackers' training used.")
    parser.add_argument("--device")
    options = parser.parse_args(arguments)
    options.trackers = list(dict.fromkeys(options.trackers))
    if len(options.trackers) < 2 or options.scenes < 2 or options.seed < 0:
        parser.error("It takes two different trackers or more, two scenes or more, and a seed from 0.")
    try:
        report(options)
    except UserError as error:
        parser.exit(1, f"Error: {error}\n")


if __name__ == "__main__":
    main()
