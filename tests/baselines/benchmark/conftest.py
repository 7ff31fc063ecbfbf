import pytest

from baselines import run_benchmark
from pathtracker.stimuli.suites import SUITES, Suite


@pytest.fixture(scope="session")
def drawn():
    return {(suite.name, track): suite.draw(track) for suite in SUITES.values() for track in suite.tracks}


@pytest.fixture
def draw_once(drawn, monkeypatch, workplace):
    """The real suites, without drawing them again for each run."""
    monkeypatch.setattr(Suite, "draw", lambda suite, track: drawn[suite.name, track])


@pytest.fixture(scope="session")
def whole(tmp_path_factory):
    """SORT on all of the default suite."""
    return run_benchmark("sort", tmp_path_factory.mktemp("whole"))
