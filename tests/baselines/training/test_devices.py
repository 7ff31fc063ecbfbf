"""Choosing among cards, with stand-ins for torch's answers about them."""

import pytest
import torch

from baselines.training.devices import choose_device
from pathtracker import UserError

CUDA_12 = ["sm_50", "sm_60", "sm_70", "sm_75", "sm_80", "sm_86", "sm_90a"]
CUDA_13 = ["sm_75", "sm_80", "sm_86", "sm_90", "sm_100", "sm_120", "compute_120"]


@pytest.fixture
def card(monkeypatch):
    def install(capability, builds):
        answers = {"is_available": True, "device_count": 1, "get_device_name": "Card"}
        for name, answer in (
            answers | {"get_device_capability": capability, "get_arch_list": builds}
        ).items():
            monkeypatch.setattr(torch.cuda, name, lambda *index, answer=answer: answer)
        monkeypatch.setattr(torch.version, "cuda", "13.0")

    return install


@pytest.mark.parametrize(
    ("capability", "builds"), [((6, 1), CUDA_12), ((9, 0), CUDA_12), ((8, 9), CUDA_13), ((13, 0), CUDA_13)]
)
def test_a_supported_card_is_chosen(card, capability, builds):
    card(capability, builds)
    assert choose_device() == torch.device("cuda:0")


@pytest.mark.parametrize(
    ("capability", "builds", "advice"),
    [
        ((6, 1), CUDA_13, "whl/cu126"),
        ((7, 0), CUDA_13, "whl/cu126"),
        ((12, 0), CUDA_12, "whl/cu130"),
        ((3, 7), CUDA_12, "--device cpu"),
    ],
)
def test_an_unsupported_card_is_passed_over_and_the_right_build_named(card, capability, builds, advice):
    card(capability, builds)
    with pytest.warns(UserWarning, match=advice):
        assert choose_device().type == "cpu"
    with pytest.raises(UserError, match=advice):
        choose_device("cuda")
