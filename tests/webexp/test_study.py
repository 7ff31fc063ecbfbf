"""Making, editing and checking a study."""

import tomllib

import h5py
import numpy as np
import pytest

import pathtracker
import webexp
from pathtracker import UserError
from pathtracker.formats.dataset import resolve


def test_paper_preset_is_the_papers_experiment(cli, tmp_path):
    made = cli("experiment", "init", tmp_path / "s", "--preset", "paper", "--people", 4)
    config = webexp.Study.load(tmp_path / "s").config
    assert (config.practice.trials, config.test.trials, config.catch.trials) == (8, 72, 0)
    assert (config.test.viewers_per_video, config.test.rest_every) == (1, 10)
    assert [group.people for group in config.groups] == [2, 2]
    conditions = {f"original-{count}d-{frames}f" for count in (1, 15, 26) for frames in (32, 64)}
    assert {pathtracker.open_dataset(path).condition for path in resolve(tmp_path / "s")} == conditions
    assert all(condition in made.out for condition in conditions)
    assert pathtracker.open_dataset(tmp_path / "s/stimuli/practice-32f.h5").distractors == 15


@pytest.mark.parametrize(
    ("preset", "row"),
    [("agreement", "70 balanced-14d-64f 504 10 10 min"), ("pilot", "20 balanced-14d-32f 32 20 3 min")],
)
def test_check_states_counts_and_duration(cli, tmp_path, preset, row):
    cli("experiment", "init", tmp_path / "s", "--preset", preset)
    checked = cli("experiment", "check", tmp_path / "s")
    assert checked.code == 0
    assert row in " ".join(checked.out.split())
    assert "starter text" in checked.out


def test_each_study_draws_its_own_seed_codes_and_secret(make_study):
    first, second = (webexp.Study.load(make_study(name=name, seed=None)) for name in "ab")
    assert first.config.seed != second.config.seed
    assert first.config.recruitment.completion_code != second.config.recruitment.completion_code
    assert len({study.key(purpose) for study in (first, second) for purpose in ("dashboard", "preview")}) == 4
    assert (first.folder / "private").stat().st_mode & 0o077 == 0


def test_seed_zero_is_a_seed(make_study, stimuli_of):
    assert stimuli_of(make_study(name="a", seed=0)).keys() == stimuli_of(make_study(name="b", seed=0)).keys()


def test_catch_videos_keep_their_two_dots_apart(make_study):
    with h5py.File(make_study(frames=[32]) / "stimuli/catch-32f.h5") as file:
        tracks, labels = file["tracks"][:], file["labels"][:]
    assert tracks.shape[1] == 2 and labels.mean() == 0.5
    assert np.linalg.norm(tracks[:, 0] - tracks[:, 1], axis=-1).min() > 3


def test_own_datasets_become_groups_by_length(make_study, open_site, tmp_path):
    own = [tmp_path / "short.h5", tmp_path / "foreign.h5"]
    pathtracker.write_dataset(own[0], pathtracker.Settings(3, 8), 10)
    made = pathtracker.generate(pathtracker.Settings(3, 12), 10)
    pathtracker.write_videos(own[1], [pathtracker.Videos.from_pixels(made.videos, made.labels)], {})
    folder = make_study(data=own)
    site = open_site(folder)
    for name in "ab":
        site.person(name).start().finish()
    table = webexp.trial_table(folder).query("phase == 'test'")
    assert set(table["condition"]) == {"balanced-3d-8f", "12f"}
    assert set(table["stimulus"]) <= {id_ for path in own for id_ in pathtracker.open_dataset(path).ids}
    assert webexp.simulate(folder, 2) == 2


def test_a_video_that_is_in_a_dataset_twice_counts_once(make_study, tmp_path):
    videos = pathtracker.generate(pathtracker.Settings(3, 8), 2)
    pathtracker.write_videos(tmp_path / "twice.h5", [videos, videos], {})
    with pytest.raises(UserError, match="holds 1 no-videos .* needs 2"):
        make_study(data=[tmp_path / "twice.h5"])
    assert not (tmp_path / "study").exists()


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("frame_rate =", "framerate =", "unknown key 'framerate'. Did you mean frame_rate?"),
        ("people = 4", "peple = 4", "unknown key 'peple'. Did you mean people?"),
        ("[playback]", "[Playback]", "unknown key 'Playback'. Did you mean playback?"),
        ("rest_every = 16", "frame_rate = 20", "frame_rate is in the wrong place"),
        ("frame_rate = 15", 'frame_rate = "fast"', "playback.frame_rate is 'fast'"),
        ("frame_rate = 15", "frame_rate = 0", "playback.frame_rate is 0"),
        ("frame_rate = 15", "frame_rate = 7,5", "is not valid TOML"),
        ("trials = 4", "trials = 5", "must be a multiple of 2"),
        ("min_correct = 0", "min_correct = 3", "a round has only 2 trials"),
        ('["unfinished"]', '["lazy"]', "exclusion.participants is 'lazy'"),
        ("format_version = 1", "format_version = 2", "Upgrade pathtracker"),
        ("seed = 1", "", "seed is missing"),
        ("practice-8f.h5", "lost.h5", "names lost.h5, which is not in"),
        ("practice-8f.h5", "test-balanced-14d-8f.h5", "is a practice file"),
        ('"all"', "1", "which needs 8"),
        ("blank_ms =", "colour =", "keys of [playback] are frame_rate, blank_ms, first_frame_ms and last_"),
        ("people = 4", "size = 4", "The keys of [groups] are name, people, test, practice and catch."),
        ("rest_every =", "titel =", "The keys of [test] are"),
        ('"ArrowLeft"  #', '"Enter"  #', "'Enter' is no key that can answer"),
        ('"ArrowLeft"  #', '"right"  #', "the keys for no and for yes must differ"),
        ("confidence_levels = 0", "confidence_levels = 1", "from 2 to 9"),
        ('factor = ""', 'factor = "speed"', "three or more rising values"),
        ('public_url = ""', 'public_url = "example.org"', "should look like https://"),
        ('return_url = ""', 'return_url = "javascript:alert(1)"', "should start with https://"),
        ('return_url = ""', 'return_url = "https://example.org/?p={pid}"', "holds {pid}"),
    ],
)
def test_a_mistake_in_the_settings_is_named(cli, make_study, old, new, message):
    path = make_study() / "study.toml"
    assert old in path.read_text()
    path.write_text(path.read_text().replace(old, new))
    checked = cli("experiment", "check", path.parent)
    assert checked.code == 1 and message in checked.err


def test_settings_saved_by_notepad_read_the_same(make_study):
    path = make_study() / "study.toml"
    clean = webexp.Study.load(path.parent).config
    path.write_bytes(path.read_text().replace('"lab"', '"Lab"').replace("\n", "\r\n").encode("utf-8-sig"))
    assert webexp.Study.load(path.parent).config == clean


def test_the_starter_file_shows_every_setting(make_study):
    folder = make_study()
    settings = webexp.Study.load(folder).config.model_dump(exclude={"questions"})
    assert tomllib.loads((folder / "study.toml").read_text()) == settings


def test_a_stray_test_file_is_refused(make_study):
    folder = make_study()
    pathtracker.write_dataset(folder / "stimuli/test-old.h5", pathtracker.Settings(3, 8), 2)
    with pytest.raises(UserError, match="test-old.h5 is in no group"):
        webexp.check_study(folder)


def test_init_never_replaces_answers(cli, site):
    again = ("experiment", "init", site.folder, "--preset", "pilot")
    assert "--overwrite" in cli(*again).err
    site.person("a").start().answer()
    assert "never replaced" in cli(*again, "--overwrite").err


def test_overwriting_drops_old_stimuli_and_simulated_answers(make_study):
    webexp.simulate(make_study(), 1)
    folder = make_study(frames=[10], overwrite=True)
    assert [path.name for path in resolve(folder)] == ["test-balanced-14d-10f.h5"]
    with pytest.raises(UserError, match="no answers yet"):
        webexp.trial_table(folder)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        (["--preset", "big"], "paper, agreement, threshold, pilot"),
        (["--language", "tlh"], "en, de, fr, es"),
        (["--keys", "F", "f"], "must differ"),
        (["--keys", "F", "Space"], "no key that can answer"),
        (["--confidence", "10"], "confidence_levels"),
        (["--staircase", "targets"], "speed or encounters"),
        (["--preset", "threshold", "--viewers", "5"], "leave --viewers out"),
        (["--preset", "threshold", "--speed", "2", "--speed", "3"], "three or more values of speed"),
        (["--preset", "threshold", "--frames", "32"], "frames × speed of 128 or more"),
        (
            ["--preset", "threshold", "--staircase", "encounters", "--frames", "32", "--speed", "4"],
            "64 frames or more",
        ),
        (["--people", "0"], "people must be"),
        (["--viewers", "0"], "viewers_per_video"),
        (["--recruiter", "mturk"], "'prolific'"),
        (["--preset", "paper", "--people", "90000"], "at most 1,000,000"),
    ],
)
def test_init_refuses_at_once(cli, tmp_path, options, message):
    assert message in cli("experiment", "init", tmp_path / "s", *options).err
    assert not (tmp_path / "s/study.toml").exists()


def test_the_design_locks_when_a_person_starts(site, edit, open_site):
    site.person("a").start().answer()
    edit(site.folder, {"groups.people": 9, "title": "New", "exclusion.min_rt_ms": 150})
    assert "locked" in webexp.check_study(site.folder).facts["Design"]
    edit(site.folder, {"playback.frame_rate": 20})
    for attempt in (webexp.check_study, open_site):
        with pytest.raises(UserError, match="playback.frame_rate was 15.0, and is now 20.0"):
            attempt(site.folder)
    # The answers are still there to export, under the frame rate at which they were given.
    assert webexp.trial_table(site.folder)["flag_bad_timing"].tolist() == [0]


def test_swapping_the_videos_is_a_change_of_design(site):
    site.person("a").start()
    path = resolve(site.folder)[0]
    pathtracker.write_dataset(path, pathtracker.Settings(14, 8, seed=5), 4, overwrite=True)
    with pytest.raises(UserError, match=f"{path.name} holds other videos"):
        webexp.check_study(site.folder)


def test_previews_and_simulations_take_no_place_and_lock_nothing(site, edit, open_site, sql):
    for number in range(6):
        assert site.person(f"p{number}", site.preview).start().finish().state["stage"] == "finished"
    webexp.simulate(site.folder, 6)
    assert sql(site.folder, "SELECT count(*) FROM participants") == [(0,)]
    assert sql(site.folder, "SELECT sum(uses) FROM videos") == [(0,)]
    edit(site.folder, {"playback.frame_rate": 20})
    changed = open_site(site.folder)
    assert changed.person("a").start().state["stage"] == "trial"
    assert webexp.simulate(site.folder, 1) == 1  # those of the old design are gone


def test_a_server_with_an_outdated_design_enrols_nobody(site, edit, open_site):
    edit(site.folder, {"test.trials": 2})
    open_site(site.folder)
    assert b"must be restarted" in site.person("a").start().replies[-1]


def test_a_newer_database_is_refused(site, sql):
    sql(site.folder, "PRAGMA user_version = 999")
    with pytest.raises(UserError, match="Upgrade"):
        webexp.study_status(site.folder)


@pytest.mark.parametrize(("frames", "leaks"), [(32, True), (64, False)])
def test_init_says_when_reversible_videos_are_too_short_to_take_tracking(cli, tmp_path, frames, leaks):
    words = ["--preset", "pilot", "--design", "reversible", "--frames", frames]
    result = cli("experiment", "init", tmp_path / "study", *words)
    assert result.code == 0 and ("may be answered without tracking" in result.out) == leaks
