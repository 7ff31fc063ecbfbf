import shutil

import pytest

from baselines.mot import SceneSettings, write_sequences


@pytest.fixture(scope="session")
def scenes(tmp_path_factory):
    """A folder of three short sequences. Tests that change it work on a copy."""
    folder = tmp_path_factory.mktemp("scenes")
    write_sequences(folder, SceneSettings(frames=24), 3, seed=7)
    return folder


@pytest.fixture
def campus(reference_data, tmp_path):
    """TUD-Campus as a sequence folder with no images and no seqinfo.ini."""
    for part in ("gt", "det"):
        (tmp_path / "TUD-Campus" / part).mkdir(parents=True)
        shutil.copy(reference_data / "TUD-Campus" / f"{part}.txt", tmp_path / "TUD-Campus" / part)
    return tmp_path / "TUD-Campus"
