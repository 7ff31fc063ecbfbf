"""`pathtracker models`"""

from pathtracker.cli.common import print_table, suggest


def command() -> None:
    """List the networks that can be trained, and the trackers and shortcuts, which need no run."""
    from baselines.models import MODELS
    from baselines.runs.shipped import shipped_runs
    from baselines.shortcuts.registry import SHORTCUTS
    from baselines.sot.registry import TRACKERS as BOX_TRACKERS
    from baselines.trackers import TRACKERS

    networks = [
        (name, "recurrent" if spec.recurrent else "feed-forward", spec.pretraining or "-", spec.description)
        for name, spec in MODELS.items()
    ]
    trackers = [(name, "tracker", "-", tracker.description) for name, tracker in TRACKERS.items()]
    trackers += [(name, "box tracker", "-", description) for name, description in BOX_TRACKERS.items()]
    shortcuts = [(name, "shortcut", "-", f"Sees {shortcut.sees}") for name, shortcut in SHORTCUTS.items()]
    print_table(["name", "kind", "pretrained on", "description"], networks + trackers + shortcuts)
    print("\nTrackers and shortcuts need no `train`. Name a network of your own as mymodule:factory.")
    print("The recurrent networks take --channels and --kernel.")
    if shipped := shipped_runs():
        print(f"Trained weights come with {', '.join(shipped)}: evaluate these by name.")
    suggest("train", "int-small", "--data", "DATA")
    suggest("evaluate", "kalman", "DATA", "--out", "trials.csv")
