from itertools import combinations

import numpy as np
import pandas as pd
import pytest
from scipy import sparse, stats
from statsmodels.stats.inter_rater import cohens_kappa

from analysis import Population, error_consistency
from analysis.stats.correlation import correlate
from analysis.stats.kappa import resample_pairs
from analysis.stats.planning import estimate_study
from analysis.stats.uncertainty import draw_counts
from analysis.trials import panel

KAPPA, WITHIN = "error_consistency", "pearson_within_label"


def slow_kappa(first, second):
    both = ~np.isnan(first) & ~np.isnan(second)
    counts = np.bincount((2 * first[both] + second[both]).astype(int), minlength=4)
    with np.errstate(all="ignore"):
        return cohens_kappa(counts.reshape(2, 2))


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
            drawn = np.where(seen, wrong, np.nan)[:, np.repeat(np.arange(30), np.int64(columns))]
            pairs = combinations(np.repeat(np.arange(6), np.int64(persons)), 2)
            kappas = [slow_kappa(drawn[i], drawn[j]).kappa for i, j in pairs if i != j]
            assert found[kind, b] == pytest.approx(np.nanmean(kappas), abs=1e-5)


@pytest.mark.parametrize("viewers", [8, 4])
def test_every_value_matches_an_independent_computation(study, quick, row, viewers):
    table = study(viewers=viewers).sample(frac=0.9, random_state=0)
    agreement = quick(table).agreement
    correct, people = wide(table, "correct"), [f"p{i + 1}" for i in range(8)]
    pairs = [
        slow_kappa(correct[a].values, correct[b].values)
        for a, b in combinations(people, 2)
        if len(correct[[a, b]].dropna())
    ]
    assert row(agreement, "humans", metric=KAPPA).value == pytest.approx(np.nanmean([p.kappa for p in pairs]))
    pairs = [slow_kappa(correct["model-1"].values, correct[person].values) for person in people]
    kappa = row(agreement, "model-1", metric=KAPPA)
    assert kappa.value == pytest.approx(np.mean([pair.kappa for pair in pairs]))
    assert kappa.maximum == pytest.approx(np.mean([pair.kappa_max for pair in pairs]))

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
