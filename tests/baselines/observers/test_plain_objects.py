import re
import subprocess
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import baselines
import pathtracker
from baselines.observers import CannotAnswer, find_observer
from baselines.observers.answering import answer_dataset
from baselines.observers.plain import answers_of_tracks
from pathtracker import Settings, UserError, open_dataset
from pathtracker.stimuli.render import video_id

MODELS = """
import logging, os, numpy as np
from baselines.observers import CannotAnswer

WEIGHTS, log = np.load("weights.npy"), logging.getLogger(str(os.getpid()))


class Coin:
    name, trained_on = "coin", "nothing"

    def __init__(self, seed=None):
        assert seed is None
        self.rng = np.random.default_rng(seed)

    def answer(self, videos):
        return self.rng.random(len(videos)) + WEIGHTS[0] / 1e9


ready = Coin()


def of_length(frames):
    if frames > 32:
        raise CannotAnswer("It takes 32 frames at most.")
    coin = Coin()
    coin.answer = lambda videos: np.full(len(videos), frames / 100)
    return coin


class Broken:
    def track(self, video, starts):
        return {}["lost"]
"""


@pytest.fixture
def models(workplace):
    (workplace / "mine.py").write_text(MODELS)
    np.save("weights.npy", np.zeros(3))
    yield workplace
    sys.modules.pop("mine", None)


class Answers:
    def __init__(self, answer):
        self.answer = answer


class TrueTracks:
    """Looks the targets' tracks up, and then makes a user's mistake with them."""

    def __init__(self, data, change=lambda tracks: tracks):
        with open_dataset(data) as dataset:
            self.by_id = dict(zip(dataset.ids, dataset.tracks(), strict=True))
            self.targets = [0, *range(2, dataset.targets + 1)]
        self.change = change

    def track(self, video, starts):
        tracks = self.by_id[video_id(video)][self.targets]
        rows = [np.flatnonzero((np.floor(tracks[:, 0]) == start).all(axis=1))[0] for start in starts]
        return self.change(tracks[rows])


@pytest.mark.parametrize(
    "settings",
    [
        Settings(design="original"),
        Settings(),
        Settings(design="reversible", targets=3, occluders=2, appearance="swapped"),
    ],
    ids=lambda settings: settings.condition,
)
def test_the_true_tracks_are_right_wherever_the_pixels_can_tell(settings, tmp_path):
    pathtracker.write_dataset(tmp_path / "d.h5", settings, 400, "test")
    table = baselines.evaluate(TrueTracks(tmp_path / "d.h5"), tmp_path / "d.h5")
    with open_dataset(tmp_path / "d.h5") as dataset:
        on_the_goals_dot = (np.floor(dataset.tracks()[:, 0, -1]) == dataset.goal).all(axis=1)
    assert table["response"].tolist() == on_the_goals_dot.tolist()
    assert table["correct"].mean() >= (0.99 if settings.design == "original" else 1)


@pytest.mark.parametrize(
    ("ends", "expected"),
    [
        ([(9.0, 21.99)], 1),
        ([(8.99, 20)], 0),
        ([(10, 22)], 0),
        ([(11.5, 21.5)], 0),  # On the other dot.
        ([(-500, 1e30)], 0),
        ([(np.nan, 20)], np.nan),
        ([(np.inf, 20)], np.nan),
        ([(3, 3), (10, 20)], 1),
        ([(np.nan, np.nan), (10, 20)], 1),
        ([(np.nan, np.nan), (3, 3)], np.nan),
    ],
)
def test_the_rule(ends, expected):
    last = np.zeros((1, 32, 32, 3), np.uint8)
    last[0, [10, 11], [20, 21], 1] = 255
    np.testing.assert_equal(
        answers_of_tracks(np.array([ends], float), np.array([(10, 20)]), last), [expected]
    )


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (lambda t: t[..., ::-1], r"tracks\[..., ::-1\]"),
        (lambda t: np.concatenate([t[:, :1], t[:, 1:, ::-1]], axis=1), "column first"),
        (lambda t: t * 8, "about 8 times"),
        (lambda t: t / 32, "shares of the picture"),
        (lambda t: t / 16 - 1, "shares of the picture"),
        (lambda t: t[..., ::-1] * 8, "outside the picture"),
        (lambda t: t.swapaxes(0, 1), r"\(10, 1, 2\), not \(1, 10, 2\).*swapaxes\(0, 1\)"),
        (lambda t: t[0], "a track for each start"),
        (lambda t: t[:, 1:], "Include the first frame"),
        (lambda t: (t, t[..., 0] > 0), "positions alone"),
        (lambda t: None, "returned None"),
    ],
)
def test_a_trackers_mistake_is_named(small_data, change, message):
    with pytest.raises(UserError, match=message):
        baselines.evaluate(TrueTracks(small_data, change), small_data)


def test_a_bad_tracker_is_scored_and_not_refused(small_data):
    rng = np.random.default_rng(0)
    for change, answered in [
        (lambda t: rng.uniform(0, 32, t.shape), 20),
        (lambda t: t + rng.normal(0, 2, t.shape), 20),
        (lambda t: t + 50 * np.arange(10)[:, None].clip(1) - 50, 20),
        (lambda t: t * np.nan, 0),
    ]:
        assert baselines.evaluate(TrueTracks(small_data, change), small_data)["response"].count() == answered


@pytest.mark.parametrize(
    ("returned", "message"),
    [
        (np.zeros((20, 2)), "column 1"),
        (0.5, "many videos at once"),
        (np.zeros(19), r"\(19,\) for 20 videos"),
        (np.full(20, -2.5), "-2.5.*sigmoid"),
        (np.full(20, np.inf), "not from 0 to 1"),
        (["yes"] * 20, "no array of numbers"),
    ],
)
def test_a_classifiers_mistake_is_named(small_data, returned, message):
    with pytest.raises(UserError, match=message):
        baselines.evaluate(Answers(lambda videos: returned), small_data)


def test_answers_may_be_tensors_lists_or_missing(small_data):
    import torch

    scores = torch.tensor([[0.25], [0.75], [np.nan], [1.0]] * 5, requires_grad=True).bfloat16()
    for returned in (scores, [0.25, 0.75, None, True] * 5):
        table = baselines.evaluate(Answers(lambda videos, returned=returned: returned), small_data)
        np.testing.assert_equal(table["response"].to_numpy(float, na_value=np.nan), [0, 1, np.nan, 1] * 5)


def test_one_model_cannot_change_what_another_sees(small_data):
    def wipe(videos):
        videos[:] = 0
        return np.zeros(len(videos))

    observers = [find_observer(Answers(f)) for f in (wipe, lambda videos: videos.any(axis=(1, 2, 3, 4)))]
    assert answer_dataset(observers, open_dataset(small_data))[1]["response"].all()


@pytest.mark.parametrize("name", ["mine:Coin", "mine:ready"])
def test_a_stochastic_object_is_evaluated_under_its_name(cli, models, small_data, name):
    assert cli("evaluate", name, small_data).code == 0
    table = pd.read_csv("coin.csv")
    assert set(table["trained_on"]) == {"nothing"} and table["score"].nunique() == 20


def test_a_factory_gets_the_length_and_may_decline_it(models, small_data):
    assert set(baselines.evaluate("mine:of_length", small_data)["score"]) == {0.1}
    pathtracker.write_dataset("long.h5", Settings(1, 40), 2, "test")
    with pytest.raises(CannotAnswer, match="32 frames at most"):
        baselines.evaluate("mine:of_length", "long.h5")


def test_errors_name_the_users_line_and_the_wrong_use(cli, models, small_data):
    assert re.search(
        r"KeyError: 'lost' \(.*mine.py, line 32\)", cli("evaluate", "mine:Broken", small_data).err
    )
    assert "neither be trained" in cli("train", "mine:ready", "--data", small_data, "--steps", 1).err
    with pytest.raises(UserError, match=r"Answers\(\)"):
        baselines.evaluate(Answers, small_data)


def test_identity_lasts_across_processes_and_follows_code_and_weights_without_torch(models, small_data):
    def identity():
        code = (
            "import sys, baselines.observers as o; one = o.find_observer('mine:Coin'); print(one.identity());"
            "import baselines; baselines.evaluate(one, sys.argv[1]); assert 'torch' not in sys.modules"
        )
        return subprocess.check_output([sys.executable, "-B", "-c", code, small_data])

    first = identity()
    assert identity() == first
    np.save("weights.npy", np.ones(3))
    other_weights = identity()
    Path("mine.py").write_text(MODELS.replace("random(len(videos))", "random(len(videos)) ** 2"))
    assert len({first, other_weights, identity()}) == 3


def test_identity_follows_the_weights_of_a_network_inside_an_object():
    import torch

    model = Answers(len)
    model.parts = {"network": torch.nn.Linear(2, 2)}
    before = find_observer(model).identity()
    model.parts["network"]._bookkeeping = 7
    assert find_observer(model).identity() == before
    model.parts["network"].bias.data += 1
    assert find_observer(model).identity() != before


def test_a_network_declines_another_length_but_a_mistake_stays_a_mistake(workplace, small_data):
    import torch

    torch.save(torch.nn.Sequential(torch.nn.Flatten(), torch.nn.Linear(3072 * 16, 1)).state_dict(), "w.pt")
    with pytest.raises(CannotAnswer):
        baselines.evaluate("nets:plain", small_data, weights="w.pt")
    for name, weights in (("nets:tiny", "w.pt"), ("nets:two_classes", None), ("nets:noisy", None)):
        with pytest.raises(UserError) as refusal:
            baselines.evaluate(name, small_data, weights=weights)
        assert not isinstance(refusal.value, CannotAnswer)


def test_the_page_runs_as_written_and_lucas_kanade_tracks(run_page):
    run_page("any-model.md", "flow")
    assert pd.read_csv("lucas-kanade.csv")["correct"].mean() > 0.7
    assert pd.read_csv("left-half-trials.csv")["response"].count() == 60
