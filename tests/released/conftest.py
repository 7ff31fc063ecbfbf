import json
import tarfile
from pathlib import Path
from types import SimpleNamespace

import pytest


@pytest.fixture(params=sorted(Path(__file__).parent.glob("*.tar.xz")), ids=lambda path: path.name)
def released(request, tmp_path, monkeypatch):
    """Work among the files that a release wrote. `make_files.py` says how each was made."""
    with tarfile.open(request.param) as archive:
        archive.extractall(tmp_path, filter="data")
    monkeypatch.chdir(tmp_path)
    return SimpleNamespace(**json.loads(Path("facts.json").read_text()))
