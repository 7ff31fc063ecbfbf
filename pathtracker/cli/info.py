"""`pathtracker info`."""

import json
from contextlib import suppress
from pathlib import Path
from typing import Annotated, Any

import typer

from pathtracker.cli.common import suggest
from pathtracker.stimuli.settings import Settings

# A line is left out if one of its facts is unknown.
LINES = {
    "condition": "{condition}",
    "split": "{split}",
    "videos": "{videos:,} ({yes:,} yes, {no:,} no)",
    "duplicates": "{duplicates:,} (copies of an earlier video)",
    "frames": "{frames} of 32 × 32 RGB",
    "design": "{design}",
    "distractors": "{distractors} (every dot that is no target)",
    "targets": "{targets}",
    "occluders": "{occluders}",
    "appearance": "{appearance}",
    "speed": "{speed:g} ({mean_step:.2f} px per frame)",
    "seed": "{seed}",
    "crossings": "{mean_crossings:.2f} per video; {share_with_crossing:.0%} of videos have one",
    "encounters": "{mean_encounters:.2f} per video",
    "start to goal": "{marker_distance_yes:.1f} px in yes videos, {marker_distance_no:.1f} px in no videos",
    "fingerprint": "{fingerprint}",
    "file": "{megabytes:,.1f} MB, format {format_version}, written by pathtracker {package_version}",
}


def command(
    data: Annotated[Path, typer.Argument(help="A .h5 file, a folder from `generate`, or a study.")],
    check: Annotated[bool, typer.Option("--verify", help="Also check every video against its id.")] = False,
    as_json: Annotated[bool, typer.Option("--json", help="Print a JSON list, one object per file.")] = False,
) -> None:
    """Describe a dataset: its settings, labels and crossings."""
    from pathtracker.formats.dataset import SPLITS, Dataset, resolve
    from pathtracker.info import describe, verify

    splits = [path for name in SPLITS if (path := data / f"{name}.h5").is_file()]
    files = []
    for path in splits or resolve(data):
        with Dataset(path) as dataset:
            if check:
                verify(dataset)
            files.append(describe(dataset))
    if as_json:
        print(json.dumps(files, indent=2))
        return
    for facts in files:
        _print_facts(facts)
    if check:
        print("Every video matches its id.")
    suggest("preview", splits[-1] if splits and splits[-1].stem != "test" else data)


def _print_facts(facts: dict[str, Any]) -> None:
    known = {name: value for name, value in facts.items() if value is not None}
    known |= {"no": facts["videos"] - facts["yes"], "megabytes": facts["bytes"] / 1e6}
    if not facts["duplicates"]:
        del known["duplicates"]
    for name in ("targets", "occluders", "appearance"):
        if known.get(name) == getattr(Settings, name):
            del known[name]
    print(facts["path"])
    for title, line in LINES.items():
        with suppress(KeyError):
            print(f"  {title:<15}{line.format_map(known)}")
    print()
