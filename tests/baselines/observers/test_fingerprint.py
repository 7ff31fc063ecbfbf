"""Which changes make a model another one."""

import importlib
import sys
import tracemalloc
from pathlib import Path
from types import ModuleType

import numpy as np
import pytest
import torch

from baselines.observers.fingerprint import fingerprint

SOURCE = """
import collections, dataclasses, re, threading, numpy as np
from pathlib import Path

WEIGHTS, results = np.zeros(3), [1]


@dataclasses.dataclass
class Settings:
    window: tuple = (1, 15)


class Model:
    def __init__(self):
        self.settings, self.lock, self.results = Settings(), threading.Lock(), None
        self.rng, self.unseeded = np.random.default_rng(0), np.random.default_rng()
        self.recent, self.pattern = collections.deque([7]), re.compile("yes")
        self.counter = "calls.json"
        self.folder, self.file, self.log = Path("epoch-1"), "weights.onnx", Path("calls.log")

    @staticmethod
    def squash(values, *, gain=2):
        return np.tanh(values * gain)

    def answer(self, videos):  # A comment.
        return [self.squash(video.max() + WEIGHTS[0] + 0.25) for video in videos], self.results
"""


@pytest.fixture(params=["notebook", "module"])
def identity(request, workplace, monkeypatch):
    Path("weights.onnx").write_text("first")
    monkeypatch.syspath_prepend(workplace)
    monkeypatch.setattr(sys, "dont_write_bytecode", True)

    def of_source(source):
        if request.param == "notebook":
            module = ModuleType("__main__")
            monkeypatch.setitem(sys.modules, "__main__", module)
            exec(source, vars(module))
        else:
            Path("edited.py").write_text(source)
            sys.modules.pop("edited", None)
            importlib.invalidate_caches()
            module = importlib.import_module("edited")
        return fingerprint(module.Model())

    yield of_source
    sys.modules.pop("edited", None)


@pytest.mark.parametrize(
    ("old", "new"),
    [
        ("np.zeros(3)", "np.ones(3)"),
        ("video.max()", "video.min()"),
        ("0.25", "0.5"),
        ("gain=2", "gain=3"),
        ("np.tanh", "np.sin"),
        ("(1, 15)", "(51, 1)"),
        ("default_rng(0)", "default_rng(1)"),
        ("[7]", "[8]"),
        ('"yes"', '"no"'),
        ("epoch-1", "epoch-2"),
    ],
)
def test_a_change_that_can_matter_counts(identity, old, new):
    assert identity(SOURCE) != identity(SOURCE.replace(old, new))


def test_harmless_edits_and_logs_do_not_count_and_a_file_of_weights_does(identity):
    before = identity(SOURCE)
    for log in ("calls.log", "calls.json"):
        Path(log).write_text("1")
    edited = "\n\n" + SOURCE.replace("A comment", "Another").replace(", [1]", ", [2]") + "class Other: pass"
    assert identity(edited) == before
    Path("weights.onnx").write_text("second")
    assert identity(SOURCE) != before


@pytest.mark.parametrize("identity", ["module"], indirect=True)
def test_the_source_stands_in_for_what_a_compiled_object_hides(identity):
    source = SOURCE + "import cv2\nModel.flow = cv2.SparsePyrLKOpticalFlow_create((5, 5))"
    assert identity(source) == identity(source) != identity(source.replace("(5, 5)", "(7, 7)"))


def test_neighbouring_numbers_do_not_run_together():
    assert len({fingerprint(numbers) for numbers in ([1, 23], [12, 3], [31, 2], [[1], 23], [1, [23]])}) == 5


@pytest.mark.filterwarnings("ignore:.*torch.jit")
def test_the_weights_of_torchscript_count():
    network = torch.jit.script(torch.nn.Linear(2, 2))
    before = fingerprint(network)
    network.bias.data += 1
    assert fingerprint(network) != before


def test_a_large_model_is_not_copied_whole():
    class Foreign:
        """As an array on another device."""

        def __array__(self, dtype=None, copy=None):
            return np.zeros(1 << 20, np.uint8)

    tracemalloc.start()
    fingerprint([Foreign() for _ in range(50)])
    _, peak = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    assert peak < 10 << 20
