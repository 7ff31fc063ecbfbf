from itertools import combinations, product

import numpy as np
import pandas as pd
import pytest
from scipy import sparse, stats
from statsmodels.stats.inter_rater import cohens_kappa

from analysis import Population, error_consistency, simulate_trials
from analysis.stats.correlation import correlate
from analysis.stats.kappa import resample_pairs
from analysis.stats.pairs import pair_counts
from analysis.stats.planning import estimate_study
from analysis.stats.ranks import reranking_effect
from analysis.stats.uncertainty import Spread, draw_counts
from analysis.trials import panel
from pathtracker.assignment import deal

KAPPA, WITHIN = "error_consistency", "pearson_within_label"


def slow_kappa(first, second):
    both = ~np.isnan(first) & ~np.isnan(second)
    counts = np.bincount((2 * first[both] + second[both]).astype(int), minlength=4)
    with np.errstate(all="ignore"):
        return cohens_kappa(counts.reshape(2, 2))


def slow_partial_kappa(first, second, videos):
    """From the definition in docs/statistics.md, leaving out one video at a time."""

    def endless(a, b):
        both = ~np.isnan(a + b)
        p, q = np.nanmean(a), np.nanmean(b)
        return 2 * np.cov(a[both], b[both])[0, 1] / (p + q - 2 * p * q)

    either = np.flatnonzero(~np.isnan(first) | ~np.isnan(second))
    whole = endless(first, second)
    bias = (len(either) - 1) * (np.mean([endless(*np.delete([first, second], v, 1)) for v in either]) - whole)
    return whole * (1 - 1 / videos) - (1 - shared(first, second) / videos) * bias


def shared(first, second):
    return np.sum(~np.isnan(first + second))


def wide(table, values):
    table = table.assign(correct=(table.label == table.response) * 1.0)
    return table.pivot(index="stimulus", columns="observer", values=values)


@pytest.mark.parametrize("matrix", [np.asarray, sparse.csr_array])
@pytest.mark.parametrize("missing", [0, 0.3])
def test_resampling_by_matrix_products_equals_a_loop_over_statsmodels(matrix, missing):
    rng = np.random.default_rng(0)
    seen = (rng.random((6, 30)) >= missing).astype(np.float32)
    wrong = seen * (rng.random((6, 30)) < np.array([0.03, 0.03, 0.2, 0.3, 0.4, 0.5])[:, None])
    wrong[0], wrong[1, seen[0] * seen[1] > 0] = 0, np.eye(int(seen[0] @ seen[1]))[0]  # 0/0 in some resamples.
    people, videos = draw_counts(rng, 6, 8), draw_counts(rng, 30, 8)
    found = resample_pairs(matrix(seen), matrix(wrong), *np.triu_indices(6, 1), people, videos)
    for b in range(8):
        for kind, (persons, columns) in enumerate(
            [(1, videos[:, b]), (people[:, b], 1), (people[:, b], videos[:, b])]
        ):
            answers = np.where(seen, wrong, np.nan)
            drawn = answers[:, np.repeat(np.arange(30), np.int64(columns))]
            kappas, weights = [], []
            for i, j in combinations(np.repeat(np.arange(6), np.int64(persons)), 2):
                pair, n = slow_kappa(drawn[i], drawn[j]), shared(answers[i], answers[j])
                if i == j or np.nansum(drawn[[i, j]]) == 0:
                    continue
                # Chance disagreement on the shared videos gives way to that on all of each person's.
                both = ~np.isnan(drawn[i] + drawn[j])
                rates = np.array([drawn[[i, j]][:, both].mean(axis=1), np.nanmean(drawn[[i, j]], axis=1)])
                on_shared, on_all = rates.sum(axis=1) - 2 * rates.prod(axis=1)
                kappas.append(np.nan_to_num(pair.kappa) * on_shared / on_all * n / (n - 1) * 29 / 30)
                weights.append(n - 1)
            assert found[kind, b] == pytest.approx(np.average(kappas, weights=weights), abs=1e-5)


def test_kappa_is_cohens_when_everyone_sees_everything(study, quick, row):
    table = study()
    results, correct = quick(table), wide(table, "correct")
    people = [f"p{i + 1}" for i in range(8)]
    for observer, pairs in ("humans", combinations(people, 2)), ("model-1", product(["model-1"], people)):
        expected = {(a, b): slow_kappa(correct[a].values, correct[b].values) for a, b in pairs}
        found = row(results.agreement, observer, metric=KAPPA)
        assert found.value == pytest.approx(np.mean([pair.kappa for pair in expected.values()]))
        assert found.maximum == pytest.approx(np.mean([pair.kappa_max for pair in expected.values()]))
        for names, pair in expected.items():
            assert results.consistency.loc[names] == pytest.approx(pair.kappa)


@pytest.mark.parametrize("scattered", [False, True])
def test_kappa_on_some_videos_is_what_all_videos_would_give(scattered):
    """The default study at 93% correct, where Cohen's κ on the shared videos is 0.02 or more too low."""
    rng, people, videos = np.random.default_rng(0), 70, 504
    seen = np.zeros((people, videos))
    seen[deal(people, videos, 10), np.arange(videos)[:, None]] = 1
    if scattered:
        seen = rng.permuted(seen, axis=0)
    population, misses = Population(0.93), []
    for _ in range(150):
        ability, ease = population.abilities(rng, people)[:, None], rng.standard_normal(videos)
        wrong, means = population.evidence(rng, ability, ease) < 0, []
        for mask in seen, np.ones_like(seen):
            counts = pair_counts(mask, mask * wrong, mask, mask * wrong)
            pairs = counts.select(np.triu(counts.defined(), 1))
            means.append(np.average(pairs.kappa(videos), weights=pairs.weight))
        misses.append(means[0] - means[1])
    assert abs(np.mean(misses)) < 0.007


@pytest.mark.parametrize("viewers", [8, 4])
def test_every_value_matches_an_independent_computation(study, quick, row, viewers):
    table = study(viewers=viewers).sample(frac=0.9, random_state=0)
    results = quick(table)
    agreement, people = results.agreement, [f"p{i + 1}" for i in range(8)]
    correct = wide(table, "correct").dropna(subset=people, how="all")
    for observer, pairs, used in (
        ("humans", combinations(people, 2), correct[correct[people].count(axis=1) > 1]),
        ("model-1", product(["model-1"], people), correct.dropna(subset="model-1")),
    ):
        pairs = [(used[a].values, used[b].values) for a, b in pairs if shared(used[a], used[b]) > 1]
        kappas = [slow_partial_kappa(*pair, len(used)) for pair in pairs]
        kappa = row(agreement, observer, metric=KAPPA)
        assert kappa.value == pytest.approx(np.average(kappas, weights=[shared(*pair) - 1 for pair in pairs]))
    for a, b in [("p1", "p3"), ("model-1", "p2")]:
        expected = slow_partial_kappa(
            correct[a].values, correct[b].values, len(used if "m" in a else correct)
        )
        assert results.consistency.loc[a, b] == results.consistency.loc[b, a] == pytest.approx(expected)

    videos = pd.DataFrame(
        {
            "share": wide(table, "response")[people].mean(axis=1),
            "score": wide(table, "score")["model-1"],
            "label": wide(table, "label").mean(axis=1),
        }
    ).dropna()
    centred, r = videos - videos.groupby("label").transform("mean"), videos.corr()
    pearson, within = (row(agreement, "model-1", metric=metric) for metric in ("pearson", WITHIN))
    assert kappa.n_stimuli == pearson.n_stimuli == len(videos) < 60
    assert pearson.value == pytest.approx(r.share.score)
    assert pearson.label_alone == pytest.approx(r.share.label * r.score.label)
    assert within.value == pytest.approx(centred.share.corr(centred.score))
    assert within.label_1 == pytest.approx(videos[videos.label == 1].drop(columns="label").corr().share.score)
    expected = stats.spearmanr(videos.share, videos.score).statistic
    assert row(agreement, "model-1", metric="spearman").value == pytest.approx(expected)


def test_sparse_and_dense_answers_give_the_same_table(study, quick, monkeypatch):
    table = study(people=12, viewers=4)
    dense = quick(table).agreement
    monkeypatch.setattr(panel, "DENSE_ABOVE", 2)
    pd.testing.assert_frame_equal(quick(table).agreement, dense, atol=1e-4)


def test_the_order_of_rows_does_not_matter(study, quick):
    table = study(conditions=["a", "b"])
    pd.testing.assert_frame_equal(
        quick(table.sample(frac=1, random_state=1)).agreement, quick(table).agreement, atol=1e-5
    )


def test_a_confident_models_tiny_differences_keep_their_correlation():
    rng = np.random.default_rng(0)
    labels, share = np.arange(200) % 2, rng.random(200)
    faint = share + rng.random(200)
    assert correlate((labels + 1e-7 * faint)[None], share, labels)[1] == pytest.approx(
        correlate(faint[None], share, labels)[1]
    )


def test_the_ceiling_is_what_the_true_probabilities_reach(quick, row):
    rng = np.random.default_rng(0)
    labels = np.arange(2000) % 2
    truth = np.abs(1 - labels - rng.beta(4, 1, 2000))
    videos = pd.DataFrame({"stimulus": np.arange(2000), "label": labels})
    people = [
        videos.assign(observer=f"p{i}", kind="human", response=rng.random(2000) < truth) for i in range(6)
    ]
    ideal = videos.assign(observer="ideal", kind="model", response=truth > 0.5, score=truth)
    agreement = quick([*people, ideal]).agreement
    for metric in ("pearson", WITHIN):
        assert row(agreement, "humans", metric=metric).value == pytest.approx(
            row(agreement, "ideal", metric=metric).value, abs=0.025
        )


def test_independent_errors_correlate_only_through_the_label(study, quick, row):
    agreement = quick(study(people=20, videos=1000)).agreement
    overall, within = (row(agreement, "model-2", metric=metric) for metric in ("pearson", WITHIN))
    assert overall.value > 0.5 and overall.value == pytest.approx(overall.label_alone, abs=0.03)
    assert abs(within.value) < 0.1


def test_a_shared_difference_in_difficulty_is_not_agreement(study, quick, row):
    parts = []
    for name, accuracy in (("easy", 0.97), ("hard", 0.55)):
        part = study(videos=400, population=Population(accuracy, 0, 0), conditions=[name], seed=len(parts))
        parts.append(part.assign(stimulus=name + part.stimulus))
    table = pd.concat(parts)
    agreement = quick(table).agreement
    each = [row(agreement, "humans", metric=KAPPA, condition=name).value for name in ("easy", "hard")]
    assert row(agreement, "humans", metric=KAPPA).value == pytest.approx(np.mean(each))
    assert abs(np.mean(each)) < 0.03
    assert row(quick(table.drop(columns="condition")).agreement, "humans", metric=KAPPA).value > 0.15


def test_undefined_values_say_why(answers, quick, row):
    agreement = quick(answers(a="111111", b="111111", m="111111", m_elsewhere="......10")).agreement
    assert agreement.query("metric == 'error_consistency'").value.isna().all()
    assert "0/0" in row(agreement, "humans", metric=KAPPA).note
    assert "none of the participants' videos" in row(agreement, "m_elsewhere", metric=KAPPA).note
    assert "do not vary within a label" in row(agreement, "m", metric=WITHIN).note
    assert (agreement[agreement.low.isna()].note != "").all()
    assert np.isnan(error_consistency([1, 1, 1], [1, 1, 1]))
    assert error_consistency([1, 0, 1, 0], [0, 1, 0, 1]) == -1


def test_a_perfect_pair_is_left_out_of_the_mean_and_counted(answers, quick, row):
    kappa = row(
        quick(answers(a="111111", b="111111", c="110011", d="110011")).agreement, "humans", metric=KAPPA
    )
    assert kappa.value == pytest.approx(1 / 5)
    assert "1 pair" in kappa.note


def test_with_one_viewer_per_video_models_are_compared_but_there_is_no_ceiling(study, quick, row):
    agreement = quick(study(people=12, videos=864, viewers=1)).agreement
    humans = agreement[agreement.observer == "humans"]
    assert humans.value.isna().all() and set(humans.note) == {"each video was seen by one participant"}
    assert row(agreement, "model-1", metric=KAPPA).low > 0
    assert row(agreement, "model-1", metric=WITHIN).low > 0


def test_videos_join_on_their_ids_whatever_a_table_calls_the_condition(study, quick, row):
    table = study(conditions=["a", "b"])
    expected = quick(table)
    for condition in ("imported", None):
        found = quick(table.assign(condition=table.condition.where(table.kind == "human", condition)))
        pd.testing.assert_frame_equal(found.agreement, expected.agreement)
        assert found.consistency.loc["p1", "model-1"] == expected.consistency.loc["p1", "model-1"]


def test_the_paired_test_finds_the_closer_model_on_shared_videos_only(study, quick, row):
    table = study(people=12, videos=400)
    half = table.stimulus.isin(table.stimulus.unique()[:200])
    found = quick(table[half | (table.observer != "model-2")]).comparisons.set_index("metric").loc[KAPPA]
    alone = quick(table[half]).agreement
    difference = row(alone, "model-1", metric=KAPPA).value - row(alone, "model-2", metric=KAPPA).value
    assert (found["first"], found.n_stimuli) == ("model-1", 200)
    assert found.estimate == pytest.approx(difference) and found.low > 0 and found.p < 0.001


def test_an_undefined_measure_has_no_closer_model_but_counts_the_shared_videos(study, quick):
    table = study(videos=100)
    perfect = table[table.observer == "model-2"].assign(response=lambda t: t.label, score=lambda t: t.label)
    for name in ("a-perfect", "z-perfect"):
        others = table[table.observer != "model-2"]
        found = quick([others, perfect.assign(observer=name, model=name)]).comparisons.set_index("metric")
        assert found.loc[WITHIN, ["estimate", "low", "p", "p_holm"]].isna().all()
        assert found.n_stimuli.tolist() == [100, 100]
        assert found.note[WITHIN].startswith(f"undefined for {name}: the model's scores do not vary")


def test_shortcuts_neither_come_first_nor_weaken_the_tests_between_models(study, quick):
    table = study(videos=300, models=[Population(0.8, shared, 0) for shared in (0.2, 0.1, 0, 0.9)])
    table = table.replace({"model-4": "shortcut-x"})
    found, alone = quick(table).comparisons, quick(table[table.observer != "shortcut-x"]).comparisons
    floor = found.second == "shortcut-x"
    assert floor.sum() == 6 and (found.estimate[floor] < 0).all()
    pd.testing.assert_frame_equal(found[~floor].reset_index(drop=True), alone, atol=1e-4)


def test_a_few_shared_videos_give_no_cell_in_the_matrix(answers, quick):
    table = answers(a="1110" * 10 + "." * 36, b="." * 36 + "1110" * 10, m="1110" * 19)
    matrix = quick(table).consistency
    assert np.isnan(matrix.loc["a", "b"]) and matrix.loc["a", "m"] == pytest.approx(1, abs=0.01)


def test_reranking_completes_the_change_in_spearmans_rho():
    rng = np.random.default_rng(0)
    x = rng.normal(size=500)
    y = np.round(x + 0.5 * rng.normal(size=500))  # With ties.
    ranks = stats.rankdata([x, y], axis=1)
    again = [np.append(np.arange(500), video) for video in range(20)]
    missed = [stats.spearmanr(x[rows], y[rows])[0] - np.corrcoef(ranks[:, rows])[0, 1] for rows in again]
    np.testing.assert_allclose(reranking_effect(*ranks)[:20], missed, atol=0.03 * np.ptp(missed))


@pytest.mark.parametrize("between", [0, 1, 10, 100])
def test_three_seeds_are_covered_however_much_they_differ(between):
    """The videos bring a variance of 1, of which half is each seed's own noise."""
    rng = np.random.default_rng(0)
    covered = []
    for _ in range(1500):
        seeds = rng.normal(0, np.sqrt(3 * (between + 0.5)), 3) + rng.normal(0, np.sqrt(0.5))
        spread = Spread(1, 1).with_few(seeds.var(ddof=1) / 3, 0.5, 2)
        covered.append(abs(seeds.mean()) < spread.half_width)
        assert covered[-1] == (spread.test(seeds.mean())[2] > 0.05)
    assert 0.94 < np.mean(covered) < 0.985


def test_a_pilots_intervals_hold_the_truth_when_people_seldom_err():
    """The true κ is from benchmarks/simulated_observers.py. Without the corrections, two in three hold it."""
    rng = np.random.default_rng(0)
    tables = (simulate_trials(rng, 20, 32, population=Population(0.93)) for _ in range(50))
    found = pd.DataFrame(estimate_study(table).loc["simulated", KAPPA] for table in tables)
    assert ((found.low < 0.222) & (found.high > 0.222)).mean() >= 0.92


def test_pairing_cancels_what_two_near_copies_share(study, quick, row):
    table = study(videos=300).query("observer != 'model-2'")
    copy = table[table.observer == "model-1"].assign(observer="copy", model="copy")
    copy.loc[copy.index[:3], "response"] = 1 - copy.response[:3]
    results = quick([table, copy])
    paired, single = results.comparisons.iloc[0], row(results.agreement, "copy", metric=KAPPA)
    assert paired.high - paired.low < (single.high - single.low) / 3


def test_seeds_that_disagree_widen_their_models_interval(study, quick, row):
    table = study(videos=400)
    name, seeds = "net (2 seeds)", {"model-1": 0, "model-2": 1}
    agreement = quick(
        table.assign(model=table.model.where(table.model.isna(), "net"), seed=table.observer.map(seeds))
    ).agreement
    both, first, second = (row(agreement, observer, metric=KAPPA) for observer in (name, *seeds))
    assert both.value == pytest.approx((first.value + second.value) / 2)
    assert both.low < second.low and both.high > first.high


def test_intervals_are_as_wide_as_estimates_vary(study):
    """Coverage itself takes minutes: benchmarks/interval_coverage.py. This catches a factor of root two."""
    models = [Population(0.8, 0.3, 0), Population(0.8, 0, 0)]
    tables = (study(people=15, videos=200, seed=seed, models=models) for seed in range(60))
    found = pd.concat(estimate_study(t.assign(correct=t.label == t.response)) for t in tables).dropna()
    each = found.assign(error=(found.high - found.low) / 4).groupby(level=[0, 1])
    ratio = each.error.mean() / each.value.std()
    assert len(ratio) == 14 and ratio.between(0.75, 1.35).all(), ratio
