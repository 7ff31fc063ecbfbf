"""The test sets of docs/results.md, and a record of what each trained network answered on them.

A record is a few kilobytes where the weights may be a hundred megabytes, so the table can be made again
on any machine. It is refused unless the test set is the very one that was answered.
"""

import base64
import json
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd

import baselines
import pathtracker
from baselines.runs.folder import Run
from pathtracker import Settings
from pathtracker.support.files import written_aside

RECORDS = Path(__file__).parent / "answers"
DISTRACTORS = {"balanced": (1, 14, 25), "original": (1, 15, 26)}
LENGTHS = (32, 64)
TEST_VIDEOS = 5000
REVERSIBLE = Settings(design="reversible")
FACTORS = [
    *(replace(REVERSIBLE, encounters=count) for count in (6, 8)),
    *(replace(REVERSIBLE, targets=count) for count in (2, 3, 4)),
    replace(REVERSIBLE, appearance="distinct"),
    replace(REVERSIBLE, appearance="swapped"),
    replace(REVERSIBLE, occluders=2),
    Settings(occluders=2),
    Settings(15, design="original", occluders=2),
]
"""Each factor at its usual settings."""


def conditions(design: str, frames: int) -> list[Settings]:
    return [Settings(distractors, frames, design) for distractors in DISTRACTORS[design]]


def test_set(work: Path, settings: Settings, videos: int = TEST_VIDEOS) -> Path:
    path = work / "test" / f"{settings.name}-{videos}.h5"
    return path if path.exists() else pathtracker.write_dataset(path, settings, videos, overwrite=True)


def record(run: Run, tested_on: list[Settings], work: Path, out: Path) -> None:
    """Evaluate a run, and write its answers and its budget."""
    answers = {}
    for settings in tested_on:
        with pathtracker.open_dataset(test_set(work, settings)) as dataset:
            table = baselines.evaluate(run.folder, dataset.path)
            responses = table.set_index("stimulus")["response"].loc[dataset.ids].to_numpy(bool)
            packed = base64.b64encode(np.packbits(responses)).decode()
            answers[settings.condition] = {"fingerprint": dataset.fingerprint, "responses": packed}
        print(f"{out.stem} on {settings.condition}: {table['correct'].mean():.1%}", flush=True)
    content = {
        **{name: run.settings[name] for name in ("model", "recipe", "lr", "batch_size", "seed")},
        **{name: run.record[name] for name in ("step", "seconds", "hardware", "status", "seen")},
        "trained_on": run.record["data"]["training"]["condition"],
        "answers": answers,
    }
    with written_aside(out) as partial:
        partial.write_text(json.dumps(content, indent=1) + "\n")


def recorded_trials(content: dict, dataset: pathtracker.Dataset) -> pd.DataFrame:
    entry = content["answers"][dataset.condition]
    if entry["fingerprint"] != dataset.fingerprint:
        raise SystemExit(f"The record of {content['model']} is for other videos than {dataset.path}.")
    responses = np.unpackbits(
        np.frombuffer(base64.b64decode(entry["responses"]), np.uint8), count=len(dataset)
    )
    model = content["model"]
    return pathtracker.trial_table(dataset, model, responses=responses, model=model, recipe=content["recipe"])
