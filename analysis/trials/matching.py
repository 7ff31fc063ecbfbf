"""Setting models' answers beside the participants', by the videos' ids alone."""

import pandas as pd

from analysis.trials.staircases import steered


def models_in_participants_conditions(trials: pd.DataFrame) -> pd.DataFrame:
    """Each answer of a model, once for every condition in which participants saw that video.

    A model answers a video once. Participants may have seen it under another condition's name, or under
    several, as at two frame rates. `moved` marks the rows whose condition is not the model's own.
    A staircase is no such condition, as each participant had it at other levels.
    """
    is_model = trials["kind"] == "model"
    shown = trials.loc[~is_model & ~steered(trials), ["stimulus", "condition"]].drop_duplicates()
    matched = trials[is_model].rename(columns={"condition": "own_condition"}).merge(shown, on="stimulus")
    moved = matched["condition"] != matched["own_condition"]
    return matched.assign(moved=moved).drop(columns="own_condition")


def with_moved_models(trials: pd.DataFrame) -> pd.DataFrame:
    """The trials, and then the `moved` copies of models' answers. Leave those out when pooling conditions."""
    matched = models_in_participants_conditions(trials)
    own = trials.assign(moved=False)
    if not matched["moved"].any():
        return own
    return pd.concat([own, matched[matched["moved"]]], ignore_index=True)
