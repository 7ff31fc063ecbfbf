"""Make the tables and the figure of docs/results.md again.

Shortcuts and trackers are run here. A trained network's answers come from its record in
benchmarks/answers, which gpu.py writes, or `--record RUN` for a run of your own.
"""

import argparse
import json
import re
from pathlib import Path

import pandas as pd
from answer_records import DISTRACTORS, LENGTHS, RECORDS, conditions, record, recorded_trials, test_set

import analysis
import baselines
import pathtracker
from analysis.trials.published import HUMAN, published_accuracy
from baselines.models import MODELS
from baselines.observers.registry import UNTRAINED
from baselines.trackers import TRACKERS
from pathtracker.support.intervals import wilson

DOCS = Path(__file__).parent.parent / "docs"


def untrained_trials(settings: pathtracker.Settings, work: Path) -> pd.DataFrame:
    """The shortcuts and the trackers on one condition, kept in `work` so that a second call is quick."""
    path, data = work / "tables" / f"{settings.name}.csv", test_set(work, settings)
    if not path.exists() or set(pathtracker.read_trials(path)["observer"]) != set(UNTRAINED):
        print(f"Shortcuts and trackers on {settings.condition}", flush=True)
        tables = [baselines.audit(data)]
        tables += [baselines.evaluate(tracker, data) for tracker in TRACKERS]
        pathtracker.write_trials(pd.concat(tables, ignore_index=True), path, overwrite=True)
    return pathtracker.read_trials(path)


def markdown(header: list[str], rows: list[list[str]]) -> str:
    return "\n".join("| " + " | ".join(row) + " |" for row in [header, ["---"] * len(header), *rows])


def accuracy_table(trials: pd.DataFrame) -> str:
    counts = trials.groupby(["observer", "condition"])["correct"].agg(["sum", "count"])

    def measured(observer: str, settings: pathtracker.Settings) -> str:
        if (observer, settings.condition) not in counts.index:
            return "not measured"
        correct, total = counts.loc[observer, settings.condition]
        low, high = wilson(correct, total)
        return f"{100 * correct / total:.1f} ({100 * low:.1f}–{100 * high:.1f})"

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


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--work", type=Path, default=Path("runs/results"))
    parser.add_argument(
        "--record", type=Path, metavar="RUN", help="first evaluate this run on its own design"
    )
    arguments = parser.parse_args()
    work = arguments.work
    if arguments.record:
        run = baselines.read_run(arguments.record)
        trained = pathtracker.Settings(**run.record["data"]["training"]["generator"])
        name = f"{run.settings['model']}-{trained.design}-{trained.frames}f.json"
        record(run, conditions(trained.design, trained.frames), work, RECORDS / name)

    records = [json.loads(path.read_text()) for path in RECORDS.glob("*.json")]
    records.sort(key=lambda r: (list(MODELS).index(r["model"]), r["trained_on"]))
    everywhere = [c for design in DISTRACTORS for frames in LENGTHS for c in conditions(design, frames)]
    tables = [untrained_trials(settings, work) for settings in everywhere]
    for settings in everywhere:
        with pathtracker.open_dataset(test_set(work, settings)) as dataset:
            tables += [recorded_trials(r, dataset) for r in records if settings.condition in r["answers"]]
    trials = pd.concat(tables, ignore_index=True)

    page = (DOCS / "results.md").read_text()
    for name, table in (("accuracy", accuracy_table(trials)), ("budgets", budget_table(records))):
        page = re.sub(rf"(<!-- {name} -->\n).*?(<!-- end -->)", rf"\g<1>{table}\n\2", page, flags=re.DOTALL)
    (DOCS / "results.md").write_text(page)
    analysis.save_figure(analysis.accuracy_figure(analysis.analyze([trials])), DOCS / "images/results.png")
    print(f"Wrote {DOCS / 'results.md'} and its figure.")


if __name__ == "__main__":
    main()
