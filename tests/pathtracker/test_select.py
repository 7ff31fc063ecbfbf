import numpy as np
import pandas as pd
import pytest

import webexp
from pathtracker import Settings, generate, open_dataset, trial_table, write_dataset, write_trials

SETTINGS = Settings(14, 32, "reversible", targets=2, occluders=1)
ALL = generate(SETTINGS, 200)
FIRST, SECOND = np.random.default_rng(0).random((2, 200))
SELECT = ["select", "all.h5", "--condition", "hard", "--out", "hard.h5"]


@pytest.fixture(autouse=True)
def files(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    with open_dataset(write_dataset("all.h5", SETTINGS, 200)) as dataset:
        tables = [trial_table(dataset, name, scores=own) for name, own in (("a", FIRST), ("b", SECOND))]
    write_trials(tables[0], "a.csv")
    write_trials(tables[1][::-1], "b.csv")
    write_trials(pd.concat(tables), "both.csv")
    write_trials(tables[0].assign(stimulus="x" + tables[0]["stimulus"]), "other.csv")
    write_trials(tables[1].assign(label=1 - ALL.labels).drop(columns="correct"), "reversed.csv")


def selected_rows():
    with open_dataset("hard.h5") as dataset:
        rows = [ALL.ids.tolist().index(name) for name in dataset.ids]
        assert np.array_equal(dataset.read(), ALL.videos[rows]) and np.array_equal(
            dataset.tracks(), ALL.tracks[rows]
        )
        assert np.array_equal(dataset.starts, ALL.starts[rows]) and np.array_equal(
            dataset.labels, ALL.labels[rows]
        )
        assert (dataset.condition, dataset.targets, dataset.occluders, dataset.settings) == (
            "hard",
            2,
            1,
            None,
        )
    return rows


def test_the_videos_of_each_label_on_which_two_observers_disagree_most(cli):
    result = cli(*SELECT, "--count", 12, "--disagree", "a.csv", "b.csv")
    farthest = sorted(range(200), key=lambda row: -abs(FIRST[row] - SECOND[row]))
    expected = sorted(row for label in (0, 1) for row in [r for r in farthest if ALL.labels[r] == label][:6])
    assert selected_rows() == expected
    only_first = sum((FIRST[row] > 0.5) == ALL.labels[row] for row in expected)
    assert f"Only a.csv is right on {only_first} of them, only b.csv on {12 - only_first}" in result.out


def test_the_first_that_meet_a_condition_serve_in_a_study(cli):
    assert cli(*SELECT, "--count", 8, "--where", "encounters >= 2 and not crossings in [0]").code == 0
    meets = np.flatnonzero((ALL.encounters >= 2) & (ALL.crossings > 0))
    assert selected_rows() == sorted(row for label in (0, 1) for row in meets[ALL.labels[meets] == label][:4])
    webexp.simulate(webexp.init_study("s", "pilot", trials=8, data=["hard.h5"]).folder, 1)
    assert set(webexp.trial_table("s").query("phase == 'test'")["stimulus"]) == set(ALL.ids[selected_rows()])


def test_peoples_table_counts_by_the_share_who_said_yes_in_trials_that_count(cli):
    agree = pd.DataFrame(
        {"kind": "human", "stimulus": ALL.ids, "label": ALL.labels, "response": (FIRST > 0.5) * 1}
    )
    contrary = agree.assign(response=1 - agree["response"])
    people = [agree[2:].assign(observer="p"), contrary[:2].assign(observer="p")]
    people += [contrary.assign(observer=name, excluded="unfinished") for name in "qr"]
    people.append(contrary[2:].assign(observer="p", phase="practice"))
    write_trials(pd.concat(people), "people.csv")
    assert cli(*SELECT, "--count", 2, "--disagree", "a.csv", "people.csv").code == 0
    assert selected_rows() == [0, 1]


@pytest.mark.parametrize(
    ("options", "message"),
    [
        (["--count", 7], "must be even"),
        (["--count", 202], "enough for --count 200"),
        (["--count", 2, "--where", "label == 1"], "100 yes and 0 no"),
        (["--count", 2, "--where", "crosings > 1"], "names crosings"),
        (["--count", 2, "--where", "crossings = 1"], "equality is =="),
        (["--count", 2, "--where", "crossings"], "not true or false"),
        (["--count", 2, "--where", "crossings and distance < 7"], "has crossings on its own"),
        (["--count", 2, "--where", "encounters == 2 | 3"], "has 3 on its own"),
        (["--count", 2, "--disagree", "a.csv", "reversed.csv"], "another label than the dataset"),
        (["--count", 2, "--where", "stimulus > 3"], "cannot be worked out"),
        (["--count", 2, "--where", "label.to_csv('x') == 1"], "more than comparisons"),
        (["--count", 2, "--disagree", "a.csv", "a.csv"], "0 yes and 0 no"),
        (["--count", 2, "--disagree", "a.csv", "both.csv"], "2 observers: a and b"),
        (["--count", 2, "--disagree", "a.csv", "other.csv"], "answers none of these"),
    ],
)
def test_a_mistake_is_named(cli, tmp_path, options, message):
    assert message in cli(*SELECT, *options).err and not (tmp_path / "hard.h5").exists()


@pytest.mark.parametrize("where", ["encounters in (2, 3) AND Label >= 0", "encounters > 1 & encounters < 4"])
def test_other_spellings_of_a_condition(cli, where):
    assert cli(*SELECT, "--count", 20, "--where", where).code == 0
    assert set(ALL.encounters[selected_rows()]) == {2, 3}


def test_people_who_are_evenly_split_oppose_neither_answer(cli):
    """The table says only who was right. Everyone opposes the model on the last two, and half on the rest."""
    agrees = (FIRST > 0.5) == ALL.labels
    mostly = np.where(np.arange(200) < 198, agrees, ~agrees)
    for_each = [
        pd.DataFrame({"observer": name, "kind": "human", "stimulus": ALL.ids, "correct": correct})
        for name, correct in (("p", ~agrees), ("q", mostly))
    ]
    write_trials(pd.concat(for_each), "people.csv")
    result = cli(*SELECT, "--count", 40, "--disagree", "a.csv", "people.csv")
    assert selected_rows()[-2:] == [198, 199] and "on 38 their answers are not opposite" in result.out


def test_a_study_refuses_selections_that_share_videos(cli):
    cli(*SELECT, "--count", 40)
    cli("select", "all.h5", "--count", 60, "--condition", "more", "--out", "more.h5")
    result = cli("experiment", "init", "s", "--preset", "pilot", "--data", "hard.h5", "--data", "more.h5")
    assert "share 40 videos" in result.err


def test_the_source_is_never_replaced(cli):
    result = cli("select", "all.h5", "--count", 2, "--condition", "c", "--out", "./all.h5", "--overwrite")
    assert "never replaced" in result.err and len(open_dataset("all.h5")) == 200
