import pandas as pd
import pytest

from analysis import Exclusions
from analysis.report.findings import data_notes
from pathtracker import UserError


def test_a_table_given_twice_counts_once_and_says_so(answers, quick, row):
    table = answers(a="1101", m="1001")
    results = quick([table, table])
    assert row(results.accuracy, "a").n == 4
    assert "8 repeated rows" in data_notes(results)[0]


def test_differing_repeats_stop_the_analysis_unless_the_first_is_asked_for(answers, quick, row):
    tables = [answers(a="1101"), answers(a="0")]
    with pytest.raises(UserError, match="observer a on video v0.*--first-of-repeats"):
        quick(tables)
    assert row(quick(tables, exclusions=Exclusions(first_of_repeats=True)).accuracy, "a").accuracy == 0.75


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"label": 1}, "stimulus v0 has more than one label"),
        ({"kind": "simulated"}, "observer a has more than one kind"),
        ({"seed": 1}, "observer m has more than one seed"),
        ({"observer": ["humans"] * 4 + ["m"] * 4}, "Rename"),
    ],
)
def test_contradictions_are_named(answers, quick, change, message):
    table = answers(a="1101", m="1101").assign(seed=0)
    with pytest.raises(UserError, match=message):
        quick([table, table.assign(**change)])


def test_missing_responses_are_counted_not_scored(answers, quick, row):
    table = answers(a="1101", b="1111").assign(condition=list("xxyyxxyy"))
    results = quick(table.assign(correct=table.correct.mask(table.index == 2)))
    assert tuple(row(results.accuracy, "a")[["n", "accuracy", "missing"]]) == (3, 1, 1)
    assert [row(results.accuracy, "humans", condition=name).missing for name in "xy"] == [0, 1]
    assert data_notes(results) == ["Left out 1 missing response, from a.", *results.notes]


@pytest.mark.parametrize(
    "marks", [{"phase": ["Practice", "catch", "test", ""]}, {"practice": ["TRUE", "1", "0", ""]}]
)
def test_practice_trials_are_left_out(answers, quick, row, marks):
    assert tuple(row(quick(answers(a="0011").assign(**marks)).accuracy, "a")[["n", "accuracy"]]) == (2, 1)


@pytest.fixture
def table(answers):
    table = answers(good="1111", poor="0001", gone="1111", m="0000")
    return table.assign(
        rt_ms=[50, 500, 500, 9000] * 4,
        flag_hidden=table.index == 1,
        excluded=table.observer.map({"gone": "did not finish", "good": "FALSE"}),
        exclusion_rules="Everyone must finish.",
    )


@pytest.mark.parametrize(
    ("rules", "trials"),
    [
        ({}, {"good": 4, "poor": 4}),
        ({"keep_excluded": True}, {"good": 4, "poor": 4, "gone": 4}),
        ({"min_accuracy": 0.5}, {"good": 4}),
        ({"observers": ["good"]}, {"poor": 4}),
        ({"min_rt_ms": 100, "max_rt_ms": 5000}, {"good": 2, "poor": 2}),
        ({"drop_flags": ["hidden"]}, {"good": 3, "poor": 4}),
    ],
)
def test_every_row_is_used_or_accounted_for(table, quick, rules, trials):
    results = quick(table, exclusions=Exclusions(**rules))
    assert results.trials.observer.value_counts().to_dict() == trials | {"m": 4}
    assert len(results.trials) + results.left_out.trials.sum() == len(table)
    removed = set(results.left_out.query("observer_removed").observer)
    assert removed == {"good", "poor", "gone"} - set(trials)
    assert all(name in " ".join(data_notes(results)) for name in removed)
    assert "The study's rules: Everyone must finish." in results.rules


@pytest.mark.parametrize(
    ("rules", "message"),
    [
        ({"observers": ["typo"]}, "no observer 'typo'"),
        ({"drop_flags": ["typo"]}, "flag_hidden"),
        ({"min_accuracy": 60}, "from 0 to 1"),
        ({"observers": ["good", "poor", "m"]}, "No trial is left"),
    ],
)
def test_a_rule_that_cannot_apply_is_refused(table, quick, rules, message):
    with pytest.raises(UserError, match=message):
        quick(table, exclusions=Exclusions(**rules))


def test_a_bare_table_learns_labels_and_conditions_from_the_others(study, quick):
    table = study(conditions=["a", "b"])
    people = table.query("kind == 'human'")
    bare = people.assign(correct=people.label == people.response)[["observer", "kind", "stimulus", "correct"]]
    pd.testing.assert_frame_equal(
        quick([bare, table.query("kind == 'model'")]).agreement, quick(table).agreement
    )
