"""How many participants it takes to tell two models apart, on selected videos and on any.

The models are `int-small`, by its recorded answers, and `sort`, on 5,000 default videos. Simulated
participants give the InT's answer in a share of their trials, and otherwise are right 85% of the time.
A study succeeds if the paired test of κ in `analyze` puts the InT first at p < 0.05.
"""

import argparse
import json
import tempfile
from pathlib import Path

import numpy as np
import pandas as pd
from answer_records import RECORDS, recorded_trials, test_set

import analysis
import baselines
import pathtracker
from analysis.stats.measure import KAPPA
from analysis.stats.simulation import audiences

TRIALS, VIEWERS = 72, 5
OWN_ACCURACY, FOLLOWING = 0.85, 0.1
POWER = 0.8
PEOPLE = {"selected": (5, 10, 20), "any": (20, 40, 80, 160)}
COLUMNS = ["observer", "kind", "stimulus", "label", "response"]


def simulate_study(
    rng: np.random.Generator, pool: pd.DataFrame, people: int, following: dict[str, float]
) -> pd.DataFrame:
    """`pool` has a row for each video, with its label and a column of answers for each model."""
    videos = pool.groupby("label").sample(people * TRIALS // (2 * VIEWERS), random_state=rng)
    shown = videos.loc[videos.index.repeat(VIEWERS)]
    own = shown["label"].to_numpy() ^ (rng.random(len(shown)) > OWN_ACCURACY)
    options = np.stack([*(shown[model] for model in following), own])
    taken = rng.choice(len(options), len(shown), p=[*following.values(), 1 - sum(following.values())])
    audience = audiences(people, videos["label"].to_numpy(), VIEWERS).ravel()
    participants = shown.assign(
        observer=[f"p{person}" for person in audience],
        kind="simulated",
        response=options[taken, np.arange(len(shown))],
    )
    models = [videos.assign(observer=model, kind="model", response=videos[model]) for model in following]
    return pd.concat([participants, *models], ignore_index=True)[COLUMNS]


def winner(trials: pd.DataFrame) -> str | None:
    pair = analysis.analyze(trials, resamples=200).comparisons.set_index("metric").loc[KAPPA]
    return pair["first"] if pair["p_holm"] < 0.05 else None


def video_pools(work: Path) -> dict[str, pd.DataFrame]:
    data = test_set(work, pathtracker.Settings())
    with pathtracker.open_dataset(data) as dataset:
        network = recorded_trials(json.loads((RECORDS / "int-small-balanced-64f.json").read_text()), dataset)
    tracker = baselines.evaluate("sort", data)
    answers = {"int-small": network["response"], "sort": tracker["response"]}
    videos = network[["stimulus", "label"]].assign(**answers).astype(dict.fromkeys(["label", *answers], int))
    count = max(PEOPLE["selected"]) * TRIALS // VIEWERS
    chosen = pathtracker.select_videos(
        data, work / "selected.h5", count=count, condition="selected", disagree=[network, tracker]
    )
    print(f"The models disagree on {(videos['int-small'] != videos['sort']).mean():.1%} of the videos.")
    return {"selected": videos[videos["stimulus"].isin(chosen["stimulus"])], "any": videos}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--studies", type=int, default=100, help="simulated studies of each size")
    studies, rng = range(parser.parse_args().studies), np.random.default_rng(0)
    with tempfile.TemporaryDirectory() as work:
        pools = video_pools(Path(work))
    like_the_int = {"int-small": FOLLOWING, "sort": 0.0}
    for name, sizes in PEOPLE.items():
        power = []
        for people in sizes:
            winners = [winner(simulate_study(rng, pools[name], people, like_the_int)) for _ in studies]
            power.append(winners.count("int-small") / len(winners))
            print(f"{name} videos, {people} participants: {power[-1]:.0%} of studies succeed", flush=True)
        needed = np.exp(np.interp(POWER, np.maximum.accumulate(power), np.log(sizes), np.nan, np.nan))
        print(f"{name} videos: {POWER:.0%} takes about {needed:.0f} participants")
    like_both = dict.fromkeys(like_the_int, FOLLOWING / 2)
    winners = [winner(simulate_study(rng, pools["selected"], 10, like_both)) for _ in studies]
    false_alarms = 1 - winners.count(None) / len(winners)
    print(f"selected videos, 10 participants who follow both alike: {false_alarms:.0%} name a winner")


if __name__ == "__main__":
    main()
