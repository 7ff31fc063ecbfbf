"""Sentences on the tables `accuracy` and `tests`."""

from collections.abc import Iterator
from typing import Any

import numpy as np
import pandas as pd

from analysis.report.effect_words import EFFECT_WORDS
from analysis.stats.effects import ABOVE_CHANCE
from analysis.stats.results import Results
from analysis.stats.versus import ABOVE, BELOW, INSIDE
from analysis.trials.conditions import ALL
from analysis.trials.observers import Group
from analysis.trials.staircases import steered
from analysis.wording import RELIABLE, p_value, with_interval
from pathtracker.support.wording import counted, listed

MOST_LISTED = 3  # With more models than this, only the most and the least accurate are named.
UNEVEN_LABELS = 0.6


def _rows(results: Results, groups: list[Group]) -> pd.DataFrame:
    return results.accuracy[results.accuracy["observer"].isin([group.name for group in groups])]


def _score(row: Any) -> str:
    return with_interval(row.accuracy, row.low, row.high, as_percent=True)


def participant_accuracy(results: Results) -> Iterator[str]:
    for group in results.groups:
        if group.kind == "model":
            continue
        rows = _rows(results, [group])
        row = rows[rows["condition"] == ALL].iloc[0]
        verb = "was" if len(group.members) == 1 else "were on average"
        text = f"{group.label} {verb} {_score(row)} correct in {counted(row.n, 'trial')}"
        if pd.notna(row.median_rt_ms):
            text += f", with a median response time of {row.median_rt_ms:,.0f} ms"
        if steered(results.trials)[results.trials["kind"] == group.kind].any():
            text += ". A staircase steered that accuracy, so it is no measure of skill"
        yield f"{text}."


def model_accuracy(results: Results) -> Iterator[str]:
    rows = _rows(results, results.contenders)
    rows = rows[rows["condition"] == ALL]
    if rows.empty:
        return
    if len(rows) > 1 and not results.answered_the_same(results.contenders):
        scores = listed(f"{row.observer} {_score(row)}" for row in rows.itertuples())
        has_seeds = any(group.is_summary for group in results.contenders)
        who = "The models or their seeds" if has_seeds else "The models"
        yield results.reword(f"{who} answered different videos, so they are not ranked: ") + f"{scores}."
        return
    rows = rows.sort_values("accuracy", ascending=False, kind="stable")
    pooled = " over all their conditions" if len(results.conditions) > 1 else ""
    most, least = (rows[np.isclose(rows["accuracy"], rows["accuracy"].iloc[end])] for end in (0, -1))
    if len(rows) <= MOST_LISTED:
        yield f"Model accuracy{pooled}: {listed(f'{r.observer} {_score(r)}' for r in rows.itertuples())}."
    elif len(most) == len(rows):
        yield f"All {len(rows)} models are equally accurate{pooled}, at {most['accuracy'].iloc[0]:.1%}."
    else:
        ends = f"the most accurate {_named(most)}, and the least {_named(least)}"
        yield f"Of {len(rows)} models{pooled}, {ends}."


def _named(tied: pd.DataFrame) -> str:
    if len(tied) == 1:
        return f"is {tied['observer'].iloc[0]} at {_score(tied.iloc[0])}"
    return f"are {listed(tied['observer'])}, tied at {tied['accuracy'].iloc[0]:.1%}"


def shortcut_floor(results: Results) -> Iterator[str]:
    rows = _rows(results, results.shortcuts)
    rows = rows[rows["condition"].isin([condition.name for condition in results.conditions])]
    if len(rows):
        best = rows.sort_values("accuracy", ascending=False, kind="stable").iloc[0]
        where = f" in {best.condition}" if len(results.conditions) > 1 else ""
        yield f"A shortcut that does not track, {best.observer}, reaches {_score(best)}{where}."


def against_chance(results: Results, reference: Group) -> Iterator[str]:
    tests = results.tests[
        (results.tests["observer"] == reference.name) & (results.tests["test"] == ABOVE_CHANCE)
    ]
    reliable = tests["p_holm"] < RELIABLE
    verdicts = {
        "reliably above chance": tests[reliable & (tests["estimate"] > 0)],
        "reliably below chance": tests[reliable & (tests["estimate"] < 0)],
        "not reliably different from chance": tests[tests["p_holm"] >= RELIABLE],
    }
    for verdict, rows in verdicts.items():
        if rows.empty:
            continue
        where = " in both conditions" if len(rows) == 2 else f" in all {len(rows)} conditions"
        if len(rows) < len(results.conditions):
            where = f" in {listed(rows['scope'])}"
        elif len(rows) == 1:
            where = ""
        # Of several, the p that comes closest to the other verdict.
        if verdict.startswith("reliably"):
            bound, p = "at worst ", rows["p_holm"].max()
        else:
            bound, p = "at best ", rows["p_holm"].min()
        evidence = p_value(p) if len(rows) == 1 else bound + p_value(p)
        yield f"The accuracy of {results.participants} was {verdict}{where} ({evidence})."


def one_fixed_answer(results: Results, reference: Group) -> Iterator[str]:
    """Where most trials have one label, beating chance takes no skill."""
    labels = results.trials.loc[results.trials["kind"] == reference.kind, ["condition", "label"]]
    share_yes = labels.groupby("condition", observed=True)["label"].mean()
    scores = (0.5 + (share_yes - 0.5).abs()).dropna()
    if scores.max() > UNEVEN_LABELS:
        where = f" in {scores.idxmax()}" if len(share_yes) > 1 else ""
        yield f"Always giving the same answer would score {scores.max():.1%}{where}."


def effects(results: Results, reference: Group) -> Iterator[str]:
    tests = results.tests[(results.tests["observer"] == reference.name) & results.tests["p_holm"].notna()]
    subject = f"The accuracy of {results.participants}"
    row: Any
    for test, rows in tests[tests["test"] != ABOVE_CHANCE].groupby("test", sort=False):
        words = EFFECT_WORDS[str(test)]
        unit, cause = results.reword(words.change_per), results.reword(f"with {words.cause}")
        unreliable = rows["p_holm"] >= RELIABLE
        # Crossed factors give a test for every cell, and a sentence for each would bury the findings.
        in_one_sentence = unreliable.sum() > MOST_LISTED
        for row in (rows[~unreliable] if in_one_sentence else rows).itertuples():
            details = p_value(row.p_holm)
            if row.scope != ALL:
                details = f"{row.scope}; {details}"
            if row.p_holm < RELIABLE:
                change = f"{'fell' if row.estimate < 0 else 'rose'} by {abs(row.estimate) * 100:.1f} points"
                yield f"{subject} {change} {unit} ({details})."
            else:
                yield f"{subject} showed no reliable change {cause} ({details})."
        if in_one_sentence:
            share = f"{unreliable.sum()} of {len(rows)} comparisons"
            best = p_value(rows.loc[unreliable, "p_holm"].min())
            yield f"{subject} showed no reliable change {cause} in {share} (at best {best})."


def versus_interval(results: Results) -> Iterator[str]:
    rows = _rows(results, results.contenders)
    rows = rows[rows["versus_interval"] != ""]
    # A model's pooled row counts only where it has no other.
    rows = rows[(rows["condition"] != ALL) | ~rows["observer"].duplicated(keep=False)]
    compared = rows.groupby("observer", sort=False).size()
    opening = results.reword("On the videos that both answered")
    interval = f"the accuracy interval of {results.participants}"
    sides = rows["versus_interval"].unique()
    if len(sides) == 1 and len(compared) == len(results.contenders) > 1:
        where = " in every condition compared" if compared.max() > 1 else ""
        every = "the two" if len(compared) == 2 else f"all {len(compared)}"
        yield f"{opening}, {every} models are {sides[0]} {interval}{where}."
        return
    for side in (ABOVE, INSIDE, BELOW):
        counts = rows[rows["versus_interval"] == side].groupby("observer", sort=False).size()
        names = []
        for name, count in counts.sort_values(ascending=False, kind="stable").items():
            total = compared[str(name)]
            names.append(f"{name} ({count} of {total} conditions)" if total > 1 else str(name))
        if names:
            yield f"{opening}, {side} {interval}: {listed(names)}."
