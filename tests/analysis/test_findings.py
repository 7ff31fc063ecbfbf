"""The report's sentences, read back against the tables that they summarise."""

import re

import numpy as np
import pytest

from analysis import Population
from analysis.report import summaries
from analysis.report.findings import findings

METRICS = {"By error consistency": "error_consistency", "By per-video correlation": "pearson_within_label"}
NAME = r"(?:model|shortcut)-\d+"


def said(results):
    return "\n".join(findings(results))


def random_study(study, seed):
    """Small and untidy: models that skip videos and conditions, twins, and observers who never err."""
    rng = np.random.default_rng(seed)
    people, conditions = int(rng.choice([1, 2, 6])), ["c1", "c2", "c3"][: rng.integers(1, 4)]
    models = [Population(rng.uniform(0.55, 0.95), rng.uniform(0, 0.9), 0) for _ in range(rng.integers(1, 6))]
    table = study(people, int(rng.choice([12, 60, 150])), seed=seed, models=models, conditions=conditions)
    table = table.drop(columns=["model", "seed"])
    level = table.condition.str[1].astype(int)
    table = table.assign(frames=32, distractors=10 * level, rt_ms=rng.lognormal(6.5, 0.8, len(table)))
    person, first = table.kind == "human", table.observer == "model-1"
    if rng.random() < 0.3:  # Keys swapped.
        table.loc[person & (level == 1), "response"] = 1 - table.response
    if rng.random() < 0.15:
        table.loc[person, "response"] = table.label
    if rng.random() < 0.2:
        table.loc[first, ["response", "score"]] = table.loc[first, ["label", "label"]].to_numpy()
    if rng.random() < 0.2 and len(models) > 1:
        twin = table.observer == "model-2"
        table.loc[twin, ["response", "score"]] = table.loc[first, ["response", "score"]].to_numpy()
    skipped = first & ((level > 1) | (rng.random(len(table)) < 0.3)) & (rng.random() < 0.4)
    skipped |= person & (table.stimulus.str[1:].astype(int) % 4 > 1) & (rng.random() < 0.3)
    return table[~skipped].replace({"observer": {"model-3": "shortcut-3"}})


@pytest.fixture(scope="module")
def studies(study, quick):
    return [quick(random_study(study, seed)) for seed in range(40)]


def test_a_closest_model_is_named_exactly_when_the_tables_have_one(studies):
    outcomes = set()
    for results in studies:
        for opening, metric in METRICS.items():
            text = next((text for text in findings(results) if text.startswith(opening)), "")
            values = results.agreement.query(f"condition == 'all' and metric == '{metric}'")
            values = values.set_index("observer")
            values = values.filter(like="model-", axis=0).dropna(subset="value")
            pairs = results.comparisons.query(f"metric == '{metric}'").set_index(["first", "second"])
            expected = [
                name
                for name in values.index
                if len(values) > 1
                and values.low[name] >= 0.005
                and all(pairs.estimate.get((name, other), 0) > 1e-6 for other in values.index.drop(name))
            ]
            assert re.findall(rf"the closest model to .*? is ({NAME}):", text) == expected
            assert "shortcut" not in text and bool(text) == bool(len(values))
            for name in expected:
                own = values.loc[name]
                assert (
                    f"= {own.value:z.2f} ({own.low:z.2f} to {own.high:z.2f}) on {own.n_stimuli} shared"
                    in text
                )
                sure = all(pairs.p_holm[name, other] < 0.05 for other in values.index.drop(name))
                assert (" is reliable" in text) == sure
            outcomes |= set(re.findall(r" is reliable|not reliable| tie\.|not shown to be above 0", text))
    assert len(outcomes) == 4


def test_the_sentences_on_chance_and_effects_follow_the_tests(studies):
    verdicts = set()
    for results in studies:
        tests = results.tests.query("observer == 'humans'").dropna(subset="p_holm")
        claimed = {}
        for verdict, where in re.findall(r"was (.*) chance(.*) \(", said(results)):
            names = re.findall(r"c\d", where) or [condition.name for condition in results.conditions]
            claimed |= dict.fromkeys(names, verdict)
        expected = {}
        for test in tests.query("test == 'above_chance'").itertuples():
            side = "reliably above" if test.estimate > 0 else "reliably below"
            expected[test.scope] = side if test.p_holm < 0.05 else "not reliably different from"
        assert claimed == expected
        verdicts |= set(claimed.values())
        for test in tests.query("test == 'distractors'").itertuples():
            change = re.findall(r"(fell|rose) by ([\d.]+) points per ten", said(results))
            points = [float(size) if way == "rose" else -float(size) for way, size in change]
            assert points == pytest.approx([100 * test.estimate] if test.p_holm < 0.05 else [], abs=0.051)
    assert len(verdicts) == 3


def test_the_sentences_on_the_interval_follow_the_accuracy_on_shared_videos(studies):
    for results in studies:
        rows = results.accuracy.query("kind == 'model' and condition != 'all' and versus_interval != ''")
        answers = results.trials.pivot(index="stimulus", columns="observer", values="correct")
        where = results.trials.groupby("stimulus", observed=True).condition.first()
        for row in rows.itertuples():
            shared = answers.loc[where == row.condition, ["p1", row.observer]].dropna()
            assert (row.shared_stimuli, row.shared_accuracy) == pytest.approx(
                (len(shared), shared[row.observer].mean())
            )
            assert (row.versus_interval == "above") == (row.shared_accuracy > row.reference_high + 1e-9)
            assert (row.versus_interval == "below") == (row.shared_accuracy < row.reference_low - 1e-9)
        rows = rows[rows.observer != "shortcut-3"]
        expected = rows.groupby(["versus_interval", "observer"]).size().to_dict()
        if everyone := re.search(r"models are (\w+) the accuracy interval", said(results)):
            assert set(rows.versus_interval) == {everyone[1]} and rows.observer.nunique() == len(
                results.contenders
            )
            continue
        claimed = {
            (side, name): int(count or 1)
            for side, names in re.findall(
                r"answered, (\w+) the accuracy interval of .*?: (.*)", said(results)
            )
            for name, count in re.findall(rf"({NAME})(?: \((\d) of)?", names)
        }
        assert claimed == expected


def test_the_sentences_on_accuracy_follow_the_table(studies):
    for results in studies:
        text, overall = said(results), results.accuracy.query("condition == 'all'").set_index("observer")
        times = results.trials.query("kind == 'human'").rt_ms
        assert f"{overall.accuracy['humans']:.1%} (" in text and f"time of {np.median(times):,.0f} ms" in text
        assert "nan" not in text
        for name, percent in re.findall(r"(model-\d) (?:at )?([\d.]+%)", text):
            assert percent == f"{overall.accuracy[name]:.1%}"
        models = overall.filter(like="model-", axis=0)
        assert ("not ranked" in text) == (models.n.nunique() > 1)
        if ends := re.search(r"most accurate (.*), and the least (.*)", text):
            for names, value in zip(
                ends.groups(), (models.accuracy.max(), models.accuracy.min()), strict=True
            ):
                assert set(re.findall(NAME, names)) == set(models.index[models.accuracy == value])


def test_models_are_ranked_on_the_videos_that_both_answered(answers, quick, row):
    errors, others = "0000111111" * 8, "1111000011" * 8
    table = answers(
        a=errors * 3,
        b=errors * 3,
        m_all=errors + errors[:40] + others[:40] + errors[:40] + others[:40],
        m_one="0001111111" * 8,
    )
    results = quick(table.assign(condition=table.stimulus.str[1:].astype(int) // 80))
    kappa = {
        name: row(results.agreement, name, metric="error_consistency").value for name in ("m_all", "m_one")
    }
    assert kappa["m_one"] > kappa["m_all"]
    assert "By error consistency, the closest model to people is m_all" in said(results)


def test_nobody_is_closest_to_a_person_who_never_errs(answers, quick):
    results = quick(answers(a="1" * 40, m1="1110" * 10, m2="1011" * 10, m3="1" * 40))
    assert "closest model" not in said(results) and "It is undefined for m3" in said(results)
    pairs = summaries.comparisons_summary(results)
    assert set(pairs["Closer"]) == {"neither", "undefined"} and set(pairs["Shared stimuli"]) == {"40"}


def test_no_model_is_closest_when_its_printed_interval_starts_at_zero(study, quick):
    results = quick(study(videos=300))
    assert "By error consistency, the closest model" in said(results)
    results.agreement["low"] = 0.003
    assert "closest model" not in said(results) and "(0.00 to" in said(results)


def test_kappa_between_people_says_how_little_it_rests_on(answers, quick, row):
    results = quick(answers(a="1110" * 8 + "10", b="." * 32 + "10" + "1110" * 8))
    assert "κ = 1.00 (no interval) on 2 shared stimuli. It rests on fewer than 10 errors." in said(results)
    assert "end of its scale" in row(results.agreement, "humans", metric="error_consistency").note


def test_a_group_with_a_seed_missing_from_a_condition_says_so_and_is_not_ranked(study, quick, row):
    table = study(seeds=3, conditions=["a", "b"])
    assert "not ranked" not in said(quick(table))
    results = quick(table.query("observer != 'model-1-seed0' or condition == 'a'"))
    for condition, missing in (("a", False), ("b", True), ("all", True)):
        note = row(results.agreement, "model-1 (3 seeds)", metric="pearson", condition=condition).note
        assert ("not every seed" in note) == missing
    assert "not ranked" in said(results)
    labels = list(summaries.accuracy_summary(results)["Observer"])
    assert labels[1:] == ["model-1 (3 seeds) (2 to 3 per condition)", "model-2 (3 seeds)"]


def test_beating_chance_on_uneven_labels_is_set_against_one_fixed_answer(answers, quick):
    always_yes = answers(a="1" * 45 + "0" * 5).assign(label=lambda table: table.correct)
    assert "Always giving the same answer would score 90.0%." in said(quick(always_yes))
    assert "same answer" not in said(quick(answers(a="1" * 45 + "0" * 5)))


def test_a_person_who_swapped_the_keys_is_reliably_below_chance(answers, quick):
    assert "was reliably below chance (p < 0.001)" in said(quick(answers(a="1000000" * 10)))


def test_every_model_is_below_people_on_the_edge_images(reference_data, quick):
    text = said(quick(reference_data / "edge/trials.csv"))
    assert "all 17 models are below the accuracy interval of people" in text and "video" not in text


def test_a_models_name_is_never_reworded(answers, quick):
    table = answers(a="1100" * 9, m="1101" * 9).replace({"observer": {"m": "video-swin"}})
    assert "agreement of video-swin with 1 person" in said(quick(table))
