"""The audit on the reversible design and the factors."""

from dataclasses import replace

import pytest

from baselines.shortcuts import SHORTCUTS, audit, examples, summarize
from pathtracker import Settings, UserError, Videos, generate, write_dataset, write_videos

REVERSIBLE = Settings(8, 32, "reversible")
FACTORS = [{"encounters": 2}, {"targets": 2}, {"occluders": 2}, {"appearance": "swapped"}]


def accuracies(folder, settings, videos=512):
    summary = summarize(audit(write_dataset(folder / "a.h5", settings, videos), fresh=videos))
    assert summary["observer"].tolist() == [*SHORTCUTS] and set(summary["condition"]) == {settings.condition}
    return summary.set_index("observer")["accuracy"]


def test_recognising_is_enough_where_colours_are_distinct(tmp_path):
    found = accuracies(tmp_path, replace(REVERSIBLE, appearance="distinct"))
    assert found["shortcut-first-last"] > 0.99 and found["shortcut-glimpses"] > 0.99
    assert found["shortcut-markers"] < 0.58


@pytest.mark.parametrize("factor", FACTORS, ids=str)
def test_no_other_factor_gives_the_end_frames_an_answer(tmp_path, factor):
    found = accuracies(tmp_path, replace(REVERSIBLE, **factor))
    assert found[["shortcut-markers", "shortcut-first-last", "shortcut-collapsed"]].max() < 0.58


@pytest.mark.parametrize("factor", FACTORS, ids=str)
def test_training_videos_with_other_factors_are_refused(tmp_path, factor):
    other = replace(REVERSIBLE, **factor)
    data, train = (
        write_dataset(tmp_path / "a.h5", other, 20),
        write_dataset(tmp_path / "b.h5", REVERSIBLE, 20),
    )
    with pytest.raises(UserError, match=f"holds {REVERSIBLE.condition}, and .* holds {other.condition}"):
        audit(data, train=train)


@pytest.mark.parametrize(
    ("factor", "sign"),
    [({"targets": 2}, "2t"), ({"occluders": 2}, "with bars"), ({"appearance": "distinct"}, "in colour")],
    ids=str,
)
def test_the_factors_of_imported_videos_are_read_from_their_pixels(tmp_path, monkeypatch, factor, sign):
    def imported(name, settings):
        made = generate(settings, 20, name)
        return write_videos(tmp_path / f"{name}.h5", [Videos.from_pixels(made.videos, made.labels)], {})

    monkeypatch.setattr(examples, "FEWEST_IMPORTED", 20)
    other = replace(REVERSIBLE, **factor)
    data = imported("test", other)
    assert set(audit(data, train=imported("alike", other))["fitting"]) == {"train"}
    with pytest.raises(UserError, match=f"{sign}. Shortcuts fitted on another condition"):
        audit(data, train=imported("plain", REVERSIBLE))
