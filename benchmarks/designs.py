"""Measure the original design against the authors' generator, and the other two against their leak limits.

    python benchmarks/designs.py              all three tables
    python benchmarks/designs.py --reversible only that design's
    python benchmarks/designs.py --extremes   also the corners of the allowed settings
    python benchmarks/designs.py --lengths    only the reversible design, by frames and speed

Everything is computed here from the dots' tracks; the generator's own counts and markers are not used.
"""

import argparse
import sys
from pathlib import Path

from pathtracker.cli.common import print_table
from pathtracker.stimuli.settings import Settings
from pathtracker.support.errors import UserError

sys.path.append(str(Path(__file__).parents[1] / "tests" / "oracles"))
from design_statistics import (
    AUTHORS,
    LEAK_SETTINGS,
    LENGTHS,
    TWO_DOT_LIMITS,
    VIDEOS,
    agrees,
    design_statistics,
    leaks,
    two_dot_features,
    whole_cycle_features,
)

LEAK_LIMIT = 52.0
EXTREME_SETTINGS = [
    Settings(1, 8),
    Settings(100, 8),
    Settings(1, 16, speed=0.5),
    Settings(1, 8, speed=4),
    Settings(25, 64, speed=4),
    Settings(1, 512, speed=0.5),
    Settings(1, 512, speed=4),
    Settings(100, 64),
]


def report_designs() -> bool:
    print(f"\nThe designs against the authors' generator: 15 distractors, {VIDEOS:,} videos")
    rows = []
    for place, frames in enumerate(LENGTHS):
        original, balanced = (
            design_statistics(Settings(15, frames, design), VIDEOS) for design in ("original", "balanced")
        )
        for name, theirs in AUTHORS.items():
            verdict = "yes" if agrees(name, original[name], theirs[place]) else "NO"
            rows.append(
                [frames, name, theirs[place], f"{original[name]:.3g}", verdict, f"{balanced[name]:.3g}"]
            )
    print_table(["frames", "measure", "authors", "original", "agrees", "balanced"], rows)
    return all("NO" not in row for row in rows)


def report_leaks(conditions: list[Settings]) -> bool:
    print(f"\nAccuracy (%) on {VIDEOS:,} held-out videos; chance is 50 ± 0.7, the limit {LEAK_LIMIT:g}")
    # The original design is the control: the same classifiers must find its leak.
    found = {settings: leaks(settings) for settings in [*conditions, Settings(1, 32, "original")]}
    rows = [
        [settings.condition, *(f"{value:.1f}" for value in row.values())] for settings, row in found.items()
    ]
    print_table(["condition", *found[conditions[0]]], rows)
    return all(max(found[settings].values()) <= LEAK_LIMIT for settings in conditions)


def report_two_dots() -> bool:
    print(f"Accuracy (%) on {VIDEOS:,} held-out videos, given the pixels of the two dots without error")
    reversible, control = Settings(design="reversible"), Settings(speed=2)
    found = {settings: leaks(settings, features=two_dot_features) for settings in (reversible, control)}
    rows = [[one.condition, *(f"{value:.1f}" for value in row.values())] for one, row in found.items()]
    print_table(["condition", *TWO_DOT_LIMITS], [*rows, ["limit for reversible", *TWO_DOT_LIMITS.values()]])
    return all(found[reversible][name] <= limit for name, limit in TWO_DOT_LIMITS.items())


def report_lengths() -> bool:
    print(f"Accuracy (%) of glimpses on {VIDEOS // 2:,} held-out videos; * where `generate` gives a note")
    speeds, rows, passed = (0.5, 1, 2, 3, 4), [], True
    for frames in (32, 48, 63, 64, 96, 128, 256):
        rows.append([str(frames)])
        for speed in speeds:
            try:
                settings = Settings(2, frames, "reversible", speed)
            except UserError:
                rows[-1].append("")
                continue
            accuracy = leaks(settings, VIDEOS // 2, VIDEOS // 2, whole_cycle_features)["glimpses"]
            rows[-1].append(f"{accuracy:.1f}{'*' if settings.leak else ''}")
            passed &= bool(settings.leak) or accuracy <= TWO_DOT_LIMITS["glimpses"]
    print_table(["frames", *(f"speed {speed}" for speed in speeds)], rows)
    return passed


if __name__ == "__main__":
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("--extremes", action="store_true")
    parser.add_argument("--reversible", action="store_true")
    parser.add_argument("--lengths", action="store_true")
    options = parser.parse_args()
    passed = [report_lengths() if options.lengths else report_two_dots()]
    if not (options.reversible or options.lengths):
        passed += [
            report_designs(),
            report_leaks(LEAK_SETTINGS + (EXTREME_SETTINGS if options.extremes else [])),
        ]
    sys.exit(0 if all(passed) else "A design misses its target; see above.")
