"""Unlike things stay apart, and nothing counts twice."""

import numpy as np
import pandas as pd
import pytest

from analysis import Exclusions
from analysis.trials.cleaning import clean
from analysis.trials.conditions import describe_conditions
from analysis.trials.observers import group_observers
from pathtracker import UserError
from pathtracker.formats.trial_checks import check_trials


def cleaned(*tables, **rules):
    return clean([check_trials(table) for table in tables], Exclusions(**rules))


def counts(result):
    return result.trials.groupby(["observer", "condition"], observed=True).size().to_dict()


def test_studies_at_different_rates_stay_apart_and_models_compare_with_each(study, quick, row):
    table = study(people=8, videos=120, conditions=["c"])
    models, people = table.query("kind == 'model'"), table.query("kind == 'human'")
    fast = people[people.observer <= "p4"].assign(frame_rate=15)
    slow = people[people.observer > "p4"].assign(frame_rate=5)
    both = quick([fast, slow, models])
    assert {c.name: c.frame_rate for c in both.conditions} == {"c": None, "c-5fps": 5, "c-15fps": 15}
    assert "c-5fps and c-15fps" in " ".join(both.notes) and row(both.accuracy, "model-1").n == 120
    for name, own in (("c-15fps", fast), ("c-5fps", slow)):
        together = row(both.agreement, "model-1", metric="error_consistency", condition=name)
        alone = row(quick([own, models]).agreement, "model-1", metric="error_consistency", condition="c")
        assert together.value == pytest.approx(alone.value)


def test_one_person_at_two_rates_and_people_at_none(answers):
    a = answers(a="11")
    result = cleaned(a.assign(frame_rate=15), a.assign(frame_rate=7.5, correct=0), answers(b="1"))
    names = [("a", "unspecified-15fps"), ("a", "unspecified-7.5fps"), ("b", "unspecified-unknown-fps")]
    assert counts(result) == dict(zip(names, [2, 2, 1], strict=True))
    assert "1 trial with no frame_rate" in cleaned(a.assign(frame_rate=15), answers(b="1")).notes[0]


def released_export(rate, frames, name):
    """People on several displays. A video ends at the refresh nearest its time, or later after a stall."""
    rng, parts = np.random.default_rng(0), []
    for person, hz in enumerate([60, 60, 59.94, 75, 144]):
        nominal, period = 1000 * frames / rate, 1000 / hz
        ms = round(nominal / period) * period + rng.uniform(-0.2, 0.2, 20)
        ms[:3] += [period, 500, 3000]
        columns = {"duration_ms": ms.round(1), "flag_bad_timing": np.abs(ms - nominal) > 1000 / rate + 1}
        parts.append(
            pd.DataFrame(columns).assign(observer=f"{name}{person}", stimulus=[f"v{i}" for i in range(20)])
        )
    return pd.concat(parts).assign(kind="human", correct=1, frames=frames, condition="c")


@pytest.mark.parametrize("frames", [8, 32, 64])
@pytest.mark.parametrize("rates", [(15, 5), (12.5, 30), (1, 24)])
def test_a_released_export_shows_its_rate_in_its_durations(rates, frames):
    first, second = released_export(rates[0], frames, "a"), released_export(rates[1], frames, "b")
    for tables in ([first, second], [pd.concat([first, second])]):
        trials = cleaned(*tables).trials
        assert trials.frame_rate.tolist() == [rates[0]] * 100 + [rates[1]] * 100
        assert len(describe_conditions(trials)) == 2


def test_a_released_export_joins_a_new_one_at_its_rate():
    old, new = released_export(14.985, 32, "a"), released_export(14.985, 32, "b").assign(frame_rate=14.985)
    (condition,) = describe_conditions(cleaned(old, new).trials)
    assert (condition.name, condition.frame_rate) == ("c", 14.985)


def test_the_same_videos_under_two_names_count_once(answers):
    native = answers(m="1101").assign(condition="balanced", score=0.3)
    imported = native.assign(condition="64f", source="file-1", score=0.30002)
    assert counts(cleaned(imported, native)) == {("m", "balanced"): 4}
    person = answers(a="11").assign(condition="64f", source="file-1")
    assert counts(cleaned(native, imported, person)) == {("m", "64f"): 4, ("a", "64f"): 2}
    assert counts(cleaned(native, imported, answers(a="11")))["a", "balanced"] == 2


def test_a_second_viewing_in_another_condition_needs_the_users_word(answers):
    tables = answers(a="11").assign(condition="x"), answers(a="01").assign(condition="y")
    with pytest.raises(UserError, match="video v0, in x and in y"):
        cleaned(*tables)
    assert counts(cleaned(*tables, first_of_repeats=True)) == {("a", "x"): 2}


@pytest.mark.parametrize(
    ("first", "second", "expected"),
    [
        (("m1", "11..", None), ("m2", "..11", "file-b"), ["c", "c-file-b"]),
        (("m1", "11..", "file-a"), ("m2", "..11", "file-b"), ["c-file-a", "c-file-b"]),
        (("m1", "111.", None), ("m2", ".111", "file-b"), ["c", "c-file-b"]),
        (("m1", "1111", None), ("m2", "11..", "file-b"), ["c", "c-file-b"]),  # filtered
        (("m1", "1111", None), ("m2", "1111", "file-b"), ["c", "c"]),  # imported again
        (("a", "11..", None), ("m2", "1111", "file-b"), ["c", "c"]),  # a study from before sources
        (("m1", "1111", None), ("a", "11..", "file-b"), ["c", "c"]),  # a study of the imported copy
        (("a", "1111", None), ("b", "11..", "file-b"), ["c", "c-file-b"]),
    ],
)
def test_sources_are_kept_apart_unless_they_are_the_same_videos(answers, first, second, expected):
    tables = [answers(**{who: seen}).assign(condition="c", source=at) for who, seen, at in (first, second)]
    result = cleaned(*tables)
    assert result.trials.drop_duplicates("observer").condition.tolist() == expected
    assert len(result.notes) == len(set(expected)) - 1


def test_a_bare_table_learns_its_videos_sources(answers):
    model = answers(m="1111").assign(condition="c", source=["file-a", "file-a", "file-b", "file-b"])
    assert cleaned(answers(a="1.1."), model).trials.condition[:2].tolist() == ["c-file-a", "c-file-b"]


RUN = {"model": "net", "recipe": "fast", "lr": 0.01, "trained_on": "c", "budget": "9 steps", "condition": "c"}
ALONE = ["run0", "run1", "run2", "run3"]


def runs(**columns):
    table = pd.DataFrame({"observer": ALONE, "kind": "model", "seed": range(4)} | RUN | columns)
    return table.assign(stimulus="v" + table.condition, correct=1)


def groups(*tables):
    return [group.name for group in group_observers(cleaned(*tables).trials)]


@pytest.mark.parametrize(
    ("column", "usual", "other", "words"),
    [
        ("budget", "9 steps", "3 steps", "9 steps"),
        ("batch_size", 16, 64, "batch size 16"),
        ("parameters", 665, 5313, "665 parameters"),
        ("weights", "best", "last", "best weights"),
        ("training_data", "data-a", "data-b", "data-a"),
        ("setup", "setup-a", "setup-b", "setup-a"),
    ],
)
@pytest.mark.parametrize("condition", ["cccc", "cccd"])
def test_any_other_difference_parts_runs(column, usual, other, words, condition):
    table = runs(**{column: [usual, usual, usual, other]}, condition=list(condition))
    assert groups(table) == [f"net, {words} (3 seeds)", "run3"]


PER_DATASET = {"trained_on": list("aabb"), "condition": list("aabb"), "setup": list("xxyy")}


@pytest.mark.parametrize(
    ("columns", "expected"),
    [
        ({"lr": ["0.0001", "1.00E-04", "1e-04", "0,0001"]}, ["net (4 seeds)"]),
        ({"seed": None}, ALONE),
        ({"seed": [0, 0, 1, 2]}, ALONE),
        (PER_DATASET | {"seed": [0, 1, 0, 1], "lr": [1, 1, 2, 2]}, ["net (2 seeds)"]),
        (PER_DATASET, ["net, trained on a (2 seeds)", "net, trained on b (2 seeds)"]),
        ({"budget": None, "run": ALONE}, ["net (4 seeds)"]),  # a released sweep
        ({"budget": [None, None, "9 steps", "9 steps"], "run": ALONE}, ["net (4 seeds)"]),  # and resumed
        ({"budget": None, "recipe": None, "lr": None, "trained_on": None, "model": "mo3tr-small"}, ALONE),
    ],
)
def test_which_runs_are_seeds(columns, expected):
    assert groups(runs(**columns)) == expected


def test_released_tables_cannot_show_that_runs_are_seeds():
    old = runs().drop(columns="budget")
    assert groups(old) == ALONE and "evaluate` again" in cleaned(old).notes[0]
    swept = old.assign(run=ALONE)
    assert len(groups(swept[:2], swept[2:])) == 2


def test_runs_that_were_cut_short_stand_alone_and_are_named():
    table = runs(status=["finished", "unfinished", "finished", "diverged"])
    assert groups(table) == ["net (2 seeds)", "run1", "run3"]
    unfinished, diverged = cleaned(table).notes
    assert "not finished training: run1" in unfinished and "diverged in training: run3" in diverged


def test_one_observer_may_be_the_best_run_of_each_dataset():
    table = runs(observer="net", seed=None, lr=None, trained_on=None, condition=list("abcd"), setup=ALONE)
    assert groups(table) == ["net"]
