import numpy as np
import pandas as pd
import pytest
import statsmodels.api as sm
from scipy import stats
from statsmodels.stats.multitest import multipletests
from statsmodels.stats.proportion import proportion_confint

from analysis import Population, accuracy_summary
from analysis.stats.effects import holm
from analysis.stats.regression import clustered_fit, mean_over_units
from analysis.stats.uncertainty import draw_counts


def test_one_observers_row(answers, quick, row):
    table = answers(a="1011101011", b="1111111111").assign(rt_ms=np.arange(20) * 100.0)
    accuracy = quick(table).accuracy
    found, hit, false_alarm = row(accuracy, "a"), stats.norm.ppf(2 / 5), stats.norm.ppf(0.5 / 5)
    assert (found.n, found.accuracy, found.median_rt_ms) == (10, 0.7, 450)
    assert (found.low, found.high) == pytest.approx(proportion_confint(7, 10, method="wilson"))
    assert (found.d_prime, found.criterion) == pytest.approx((hit - false_alarm, -(hit + false_alarm) / 2))
    assert row(accuracy, "b").d_prime == pytest.approx(-2 * false_alarm)


def test_people_count_equally_and_their_differences_widen_the_interval(answers, quick, row):
    assert row(quick(answers(a="1" * 90, b="0" * 10)).accuracy, "humans").accuracy == 0.5
    split = row(
        quick(answers(**{f"p{i}": ("1111", "1100")[i % 2] * 100 for i in range(6)})).accuracy, "humans"
    )
    assert split.low < 0.55 and split.high > 0.88  # 2,400 independent trials would give 0.73 to 0.77.


def test_a_perfect_group_still_has_an_interval(answers, quick, row):
    results = quick(answers(a="1" * 20, b="1" * 20, c="1" * 20))
    humans = row(results.accuracy, "humans")
    assert (humans.accuracy, humans.high) == (1, 1) and 0.8 < humans.low < 0.9
    assert row(results.tests, "humans", test="above_chance").p == pytest.approx(2 * 0.5**20)


def test_the_closed_form_equals_resampling_people_and_videos():
    rng = np.random.default_rng(0)
    correct = rng.normal(size=(12, 1)) + rng.normal(size=50) + rng.normal(size=(12, 50)) > -1
    _, spread = mean_over_units(correct.ravel() * 1.0, *np.indices(correct.shape).reshape(2, -1))
    by_people = correct.mean(axis=1) @ draw_counts(rng, 12, 20_000) / 12
    by_videos = correct.mean(axis=0) @ draw_counts(rng, 50, 20_000) / 50
    assert spread.videos == pytest.approx(by_videos.var() * 50 / 49, rel=0.04)
    assert spread.few[0] == pytest.approx((by_people.var() * 12 / 11, 11), rel=0.04)


def test_clustered_errors_match_statsmodels():
    rng = np.random.default_rng(0)
    unit, video = np.indices((40, 30)).reshape(2, -1)
    x = rng.choice([-1.0, 1.0], 30)[video]
    y = x * rng.normal(size=40)[unit] + rng.normal(size=30)[video] + rng.normal(size=1200)
    slope, spread = clustered_fit(y, x, unit, video)
    options = {"groups": np.column_stack([unit, video]), "use_correction": False}
    fit = sm.OLS(y, x).fit(cov_type="cluster", cov_kwds=options)
    assert slope == pytest.approx(fit.params[0])
    assert spread.total - spread.few[0][0] / 40 == pytest.approx(fit.bse[0] ** 2, rel=0.035)


def test_many_viewers_do_not_make_up_for_few_videos(answers, quick, row):
    table = answers(**{f"p{i}": "1" * 18 + ("01", "00", "10", "00")[i % 4] for i in range(40)})
    results = quick(table.assign(crossings=table.stimulus.map({"v18": 1, "v19": 5}).fillna(0)))
    one_video = row(results.crossings, "humans", crossings=1)
    assert one_video.high - one_video.low > 0.7
    assert row(results.tests, "humans", test="crossings").p > 0.05


def test_holm_matches_statsmodels():
    p = pd.Series([0.01, np.nan, 0.04, 0.03, 0.6])
    np.testing.assert_allclose(holm(p).dropna(), multipletests(p.dropna(), method="holm")[1])


@pytest.fixture(scope="module")
def paper():
    """The paper's design: one length and their own videos each. Distractors matter only in long videos."""
    rng = np.random.default_rng(0)
    person = np.repeat(np.arange(60), 72)
    frames, distractors = 32 * (1 + person % 2), np.resize([1, 15, 26], len(person))
    crossings = rng.poisson(0.7, len(person))
    chance = 0.88 + rng.normal(0, 0.07, 60)[person] - 0.008 * distractors * (frames == 64) - 0.05 * crossings
    table = pd.DataFrame({"observer": person, "stimulus": np.arange(len(person)), "kind": "human"})
    return table.assign(
        label=table.stimulus % 2,
        correct=rng.random(len(person)) < chance,
        frames=frames,
        crossings=crossings,
        distractors=distractors,
        design="original",
        condition=[f"{d}d-{f}f" for d, f in zip(distractors, frames, strict=True)],
    )


def test_the_papers_tests_agree_with_tests_on_each_persons_summary(paper, quick, row):
    tests = quick(paper).tests
    means = paper.query("condition == '26d-64f'").groupby("observer").correct.mean()
    chance, expected = (
        row(tests, "humans", test="above_chance", scope="26d-64f"),
        stats.ttest_1samp(means, 0.5),
    )
    assert (chance.t, chance.df, chance.p) == pytest.approx((expected.statistic, 29, expected.pvalue))

    long = paper.query("frames == 64").groupby("observer")
    slopes = [np.polyfit(rows.distractors / 10, rows.correct, 1)[0] for _, rows in long]
    trend = row(tests, "humans", test="distractors", scope="original design, 64 frames")
    assert trend.estimate == pytest.approx(np.mean(slopes)) and trend.low < -0.08 < trend.high
    assert abs(trend.t) <= abs(stats.ttest_1samp(slopes, 0).statistic) + 1e-9 and trend.p < 0.001
    assert row(tests, "humans", test="distractors", scope="original design, 32 frames").p > 0.05

    means = paper.groupby(["frames", "observer"]).correct.mean()
    length = row(tests, "humans", test="length")
    assert length.t == pytest.approx(stats.ttest_ind(means[64], means[32]).statistic, rel=0.02)
    assert length.note == "between observers"
    crossings = row(tests, "humans", test="crossings")
    assert crossings.low < -0.05 < crossings.high < 0


def test_crossings_that_only_follow_the_condition_are_no_effect(paper, quick, row):
    noise = np.random.default_rng(1).poisson(0.5, len(paper))
    results = quick(paper.assign(crossings=noise + 2 * (paper.condition == "26d-64f")))
    assert (
        row(results.crossings, "humans", crossings=2).accuracy + 0.03
        < row(results.crossings, "humans", crossings=0).low
    )
    assert row(results.tests, "humans", test="crossings").p > 0.05


def test_models_are_placed_against_the_human_interval(study, quick, row):
    models = [Population(accuracy, 0.5, 0) for accuracy in (0.6, 0.85, 0.99)]
    accuracy = quick(study(people=20, videos=500, models=models)).accuracy
    assert [row(accuracy, f"model-{i}").versus_interval for i in (1, 2, 3)] == ["below", "inside", "above"]


def test_simulated_participants_are_never_pooled_with_people(study, quick):
    people = study()
    simulated = study(kind="simulated", seed=1).query("kind != 'model'")
    alone, beside = quick(people), quick([people, simulated.assign(observer="s" + simulated.observer)])
    pd.testing.assert_frame_equal(beside.agreement, alone.agreement)
    pd.testing.assert_frame_equal(
        beside.accuracy.query("kind != 'simulated'").reset_index(drop=True), alone.accuracy
    )
    standing_in = quick(study(kind="simulated"))
    for table in (standing_in.accuracy, standing_in.agreement, standing_in.comparisons, standing_in.tests):
        assert "simulated" in table.to_csv() and "human" not in table.to_csv()


@pytest.mark.parametrize(
    ("columns", "expected"),
    [
        ({"seed": [0, 1, 2, 3]}, ["net (4 seeds)"]),
        (
            {"seed": [0, 1, 0, 1], "recipe": ["fast", "fast", "paper", "paper"]},
            ["net, fast (2 seeds)", "net, paper (2 seeds)"],
        ),
        ({"seed": [0, 1, 2, 3], "lr": ["0.1", "0.1", "0.1", "0.2"]}, ["net, lr 0.1 (3 seeds)", "run3"]),
        ({"seed": [0, 0, 1, 1]}, ["run0", "run1", "run2", "run3"]),
        ({"seed": [0, 1, 0, 1], "trained_on": list("aabb"), "condition": list("aabb")}, ["net (2 seeds)"]),
    ],
)
def test_only_true_seeds_are_summarised_together(quick, columns, expected):
    runs = pd.DataFrame(
        {"observer": [f"run{i}" for i in range(4)], "kind": "model", "model": "net"} | columns
    )
    table = runs.merge(pd.DataFrame({"stimulus": ["v", "w"], "correct": [1, 0]}), how="cross")
    assert [group.name for group in quick(table).groups] == expected


def test_published_values_stand_only_beside_the_original_design(study, quick):
    table = study(conditions=["original", "balanced"]).query("observer == 'model-1'")
    table = table.assign(model="int", design=table.condition, distractors=15, frames=32)
    summary = accuracy_summary(quick(table)).set_index("Observer")
    assert summary.loc[["published: Human", "published: InT"]].to_dict("list") == {
        "balanced": ["", ""],
        "original": ["90.15", "92"],
    }
    assert len(accuracy_summary(quick(table.query("design == 'balanced'")))) == 1


def test_a_model_meets_the_interval_on_the_videos_that_both_answered(answers, quick, row):
    found = row(quick(answers(a="1110" * 18, m="1101" * 18 + "1" * 432)).accuracy, "m")
    assert found.accuracy > found.reference_high  # Over all its 504 videos it would be above.
    assert (found.versus_interval, found.shared_stimuli, found.shared_accuracy) == ("inside", 72, 0.75)
    assert (found.reference_low, found.reference_high) == pytest.approx(
        proportion_confint(54, 72, method="wilson")
    )

    found = row(quick(answers(a="10" * 20 + "1" * 400, m="10" * 20)).accuracy, "m")
    assert (found.versus_interval, found.shared_stimuli) == ("inside", 40)
    assert row(quick(answers(a="11..", m="..11")).accuracy, "m").versus_interval == ""


def test_a_groups_median_time_is_the_median_of_its_trials(answers, quick, row):
    table = answers(a="111", b="111", c="111").assign(rt_ms=[400, 410, 420, 500, 510, 520, 3000, 3100, 3200])
    assert row(quick(table).accuracy, "humans").median_rt_ms == 510


def test_speed_is_tested_on_each_persons_difference(paper, quick, row):
    rng = np.random.default_rng(2)
    speed = 1 + paper.stimulus // 3 % 2
    table = paper.query("frames == 32").assign(speed=speed)
    table = table.assign(
        correct=rng.random(len(table)) < 1 - 0.15 * table.speed,
        condition=table.condition + table.speed.astype(str),
    )
    found = row(quick(table).tests, "humans", test="speed")
    means = table.groupby(["speed", "observer"]).correct.mean()
    assert found.scope == "original design, 32 frames, speed 2 against 1"
    assert found.estimate == pytest.approx((means[2] - means[1]).mean())
    assert found.low < -0.15 < found.high < 0


@pytest.mark.parametrize(("test", "setting"), [("distractors",) * 2, ("length", "frames"), ("speed",) * 2])
def test_a_difference_in_frame_rate_is_not_taken_for_an_effect(paper, quick, row, test, setting):
    slow = paper.observer % 2
    table = paper.assign(
        distractors=15, frames=32, speed=1, frame_rate=15 - 10 * slow, condition=slow.astype(str)
    )
    table[setting] *= 1 + slow
    assert pd.isna(row(quick(table).tests, "humans", test=test).estimate)
    assert pd.notna(row(quick(table.assign(frame_rate=15)).tests, "humans", test=test).estimate)
