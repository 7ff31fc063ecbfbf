"""Make the tables and the figure of docs/results.md again.

Shortcuts and trackers are run here. A trained network's answers come from its record in
benchmarks/answers, which gpu.py writes, or `--record RUN` for a run of your own.
`--reversible` makes only the table of that design and the factors.
"""

import argparse
import json
import re
from pathlib import Path

import pandas as pd
from answer_records import (
    DISTRACTORS,
    FACTORS,
    LENGTHS,
    RECORDS,
    REVERSIBLE,
    TEST_VIDEOS,
    conditions,
    record,
    recorded_trials,
    test_set,
)

import baselines
import pathtracker
from baselines.models import MODELS
from baselines.observers.registry import UNTRAINED
from baselines.shortcuts import SHORTCUTS
from baselines.trackers import TRACKERS
from pathtracker.support.intervals import wilson

DOCS = Path(__file__).parent.parent / "docs"
REVERSIBLE_VIDEOS, FACTOR_VIDEOS, INT_VIDEOS = 20_000, 3000, 1000


def untrained_trials(settings: pathtracker.Settings, work: Path, videos: int = TEST_VIDEOS) -> pd.DataFrame:
    """The shortcuts and the trackers on one condition, kept in `work` so that a second call is quick."""
    data = test_set(work, settings, videos)
    path = work / "tables" / f"{data.stem}.csv"
    if not path.exists() or set(pathtracker.read_trials(path)["observer"]) != set(UNTRAINED):
        print(f"Shortcuts and trackers on {settings.condition}", flush=True)
        tables = [baselines.audit(data)]
        tables += [baselines.evaluate(tracker, data) for tracker in TRACKERS]
        pathtracker.write_trials(pd.concat(tables, ignore_index=True), path, overwrite=True)
    return pathtracker.read_trials(path)


def markdown(header: list[str], rows: list[list[str]]) -> str:
    return "\n".join("| " + " | ".join(row) + " |" for row in [header, ["---"] * len(header), *rows])


def with_interval(correct: int, total: int) -> str:
    low, high = wilson(correct, total)
    return f"{100 * correct / total:.1f} ({100 * low:.1f}–{100 * high:.1f})"


def reversible_table(work: Path) -> str:
    rows = []
    for settings in [REVERSIBLE, *FACTORS]:
        videos = REVERSIBLE_VIDEOS if settings == REVERSIBLE else FACTOR_VIDEOS
        trials = untrained_trials(settings, work, videos)
        accuracy = trials.groupby("observer")["correct"].mean()
        cells = [f"{100 * accuracy[observer]:.1f}" for observer in [*SHORTCUTS, *TRACKERS]]
        rows.append([f"`{settings.condition}`", f"{videos:,}", *cells, kalman_errors(trials)])
    shortcuts = [name.removeprefix("shortcut-") for name in SHORTCUTS]
    trackers = [f"`{name}`" for name in TRACKERS]
    return markdown(["Condition", "Videos", *shortcuts, *trackers, "Its errors (expected)"], rows)


def kalman_errors(trials: pd.DataFrame) -> str:
    """How many it made, and how many its own probabilities foretold."""
    own = trials[trials["observer"] == "kalman"]
    doubt = 0.5 - (own["score"] - 0.5).abs()
    return f"{(own['correct'] == 0).sum()} ({doubt.sum():.1f})"


def shipped_ints_line(work: Path) -> str:
    scores = []
    for name in ("int-reversible", "int-small"):
        path = work / "tables" / f"{name}-reversible.csv"
        if not path.exists():
            pathtracker.write_trials(baselines.evaluate(name, test_set(work, REVERSIBLE, INT_VIDEOS)), path)
        scores.append(f"`{name}` {with_interval(pathtracker.read_trials(path)['correct'].sum(), INT_VIDEOS)}")
    return f"On {INT_VIDEOS:,} `{REVERSIBLE.condition}` videos, the shipped InTs score: {', '.join(scores)}."


def accuracy_table(trials: pd.DataFrame) -> str:
    from pathtracker.published import HUMAN, published_accuracy

    counts = trials.groupby(["observer", "condition"])["correct"].agg(["sum", "count"])

    def measured(observer: str, settings: pathtracker.Settings) -> str:
        if (observer, settings.condition) not in counts.index:
            return "not measured"
        return with_interval(*counts.loc[observer, settings.condition])

    observers = sorted(
        trials["observer"].unique(), key=lambda name: list(MODELS).index(name) if name in MODELS else -1
    )
    rows = []
    for frames in LENGTHS:
        columns = [settings for design in DISTRACTORS for settings in conditions(design, frames)]
        for observer in observers:
            rows.append([str(frames), f"`{observer}`", *(measured(observer, c) for c in columns)])
        published = [published_accuracy(c.design, c.distractors, frames) for c in columns]
        for name, key in {value.name: key for key, value in published[-1].items()}.items():
            digits = 2 if key == HUMAN else 0
            cells = [f"*{100 * p[key].accuracy:.{digits}f}*" if p else "" for p in published]
            rows.append([str(frames), f"*published: {name}*", *cells])
    names = [f"{design}, {count}" for design, numbers in DISTRACTORS.items() for count in numbers]
    return markdown(["Frames", "Observer", *names], rows)


def budget_table(records: list[dict]) -> str:
    rows = [
        [
            f"`{r['model']}`",
            r["trained_on"],
            r["recipe"],
            f"{r['step']:,} × {r['batch_size']}",
            f"{r['lr']:g}",
            f"{r['seconds'] / 60:.1f}",
            r["hardware"],
        ]
        for r in records
    ]
    header = ["Network", "Trained on", "Recipe", "Steps × batch", "Peak rate", "Minutes", "Hardware"]
    missing = ", ".join(f"`{name}`" for name in MODELS if name not in {r["model"] for r in records})
    return f"{markdown(header, rows)}\n\nNot measured: {missing}."


def put_in_page(name: str, content: str) -> None:
    """Replace what stands between the page's `<!-- name -->` and the next `<!-- end -->`."""
    path = DOCS / "results.md"
    block = rf"(<!-- {name} -->\n).*?(<!-- end -->)"
    path.write_text(re.sub(block, rf"\g<1>{content}\n\2", path.read_text(), flags=re.DOTALL))


def write_other_designs(work: Path) -> None:
    """The balanced and original designs' tables, and the figure."""
    import analysis

    records = [json.loads(path.read_text()) for path in RECORDS.glob("*.json")]
    records.sort(key=lambda r: (list(MODELS).index(r["model"]), r["trained_on"]))
    everywhere = [c for design in DISTRACTORS for frames in LENGTHS for c in conditions(design, frames)]
    tables = [untrained_trials(settings, work) for settings in everywhere]
    for settings in everywhere:
        with pathtracker.open_dataset(test_set(work, settings)) as dataset:
            tables += [recorded_trials(r, dataset) for r in records if settings.condition in r["answers"]]
    trials = pd.concat(tables, ignore_index=True)

    put_in_page("accuracy", accuracy_table(trials))
    put_in_page("budgets", budget_table(records))
    analysis.save_figure(analysis.accuracy_figure(analysis.analyze([trials])), DOCS / "images/results.png")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--work", type=Path, default=Path("runs/results"))
    parser.add_argument(
        "--record", type=Path, metavar="RUN", help="first evaluate this run on its own design"
    )
    parser.add_argument("--reversible", action="store_true", help="only its table, and no figure")
    arguments = parser.parse_args()
    work = arguments.work
    if arguments.record:
        run = baselines.read_run(arguments.record)
        trained = pathtracker.Settings(**run.record["data"]["training"]["generator"])
        name = f"{run.settings['model']}-{trained.design}-{trained.frames}f.json"
        record(run, conditions(trained.design, trained.frames), work, RECORDS / name)

    put_in_page("reversible", reversible_table(work))
    put_in_page("ints", shipped_ints_line(work))
    if not arguments.reversible:
        write_other_designs(work)
    print(f"Wrote {DOCS / 'results.md'}.")


if __name__ == "__main__":
    main()
