"""A user's own network, named `mymodule:factory`: building it, and checking it against the contract."""

import torch
from torch import Tensor, nn

from baselines.classification.logits import as_input
from baselines.observers.user_code import can_answer, find_factory, users_code
from baselines.training.seeding import seeded
from pathtracker.stimuli.generator import generate
from pathtracker.stimuli.settings import Settings
from pathtracker.support.errors import UserError

CONTRACT = "It must map float32 (batch, 3, frames, 32, 32) in 0-1 to one logit per video, shape (batch,)."
_RESHAPING = ("View", "Squeeze", "Unsqueeze", "Select", "Reshape", "Slice", "UnsafeView")


def _contiguous_input(model: nn.Module, arguments: tuple[Tensor]) -> tuple[Tensor]:
    # Code that calls .view() on its input would fail on our channels-last memory.
    return (arguments[0].contiguous(),)


def _one_logit_each(model: nn.Module, arguments: tuple[Tensor], output: object) -> Tensor:
    count = len(arguments[0])
    if not isinstance(output, Tensor):
        raise UserError(f"Your network returned a {type(output).__name__}, not a tensor. {CONTRACT}")
    if output.numel() != count or (output.dim() and len(output) != count) or not output.is_floating_point():
        hint = " For two classes, return logits[:, 1] - logits[:, 0]." if output.shape == (count, 2) else ""
        got = f"{str(output.dtype).removeprefix('torch.')} {tuple(output.shape)}"
        raise UserError(f"Your network returned {got} for {count} videos. {CONTRACT}{hint}")
    return output.reshape(count)


def build_user_model(name: str, frames: int) -> nn.Module:
    """Import and call the factory. The network checks the shape of its own output from then on."""
    # A module runs only once in a process. What it draws or seeds must not depend on, or change, a run.
    with seeded(0):
        factory = find_factory(name)
    with users_code(f"{name}({frames}) failed", "The factory gets the number of frames."):
        model = factory if can_answer(factory) else factory(frames)
    if can_answer(model) and not isinstance(model, nn.Module):
        raise UserError(
            f"{name} is no torch.nn.Module, so it can neither be trained here nor take --weights. "
            "It can be evaluated as it is."
        )
    if not isinstance(model, nn.Module):
        raise UserError(f"{name} returned a {type(model).__name__}; it must return a torch.nn.Module.")
    model.register_forward_pre_hook(_contiguous_input)
    model.register_forward_hook(_one_logit_each)
    return model


def sample_input(count: int, frames: int, device: torch.device) -> Tensor:
    """Videos of any length to try a network on."""
    videos = torch.from_numpy(generate(Settings(frames=8), count, "probe").videos)
    return as_input(videos[:, torch.arange(frames) * 8 // frames].to(device), pure=True)


def probe(model: nn.Module, name: str, frames: int, device: torch.device) -> None:
    """Run the network on two videos, and say how to mend it if it breaks the contract."""
    videos = sample_input(2, frames, device)
    with users_code(f"{name} failed on a batch of shape {tuple(videos.shape)}", CONTRACT):
        last = model.eval()(videos).grad_fn
        if _lazy_parameters(model):  # Such as those of a head that is used in training only.
            model.train()(videos)
            model.eval()
    if unused := _lazy_parameters(model):
        raise UserError(f"{name} never uses its lazy module's {unused[0]}, so that has no size. Remove it.")
    while last is not None and last.name().startswith(_RESHAPING):
        last = last.next_functions[0][0]
    if last is not None and last.name().startswith(("Sigmoid", "Softmax", "LogSoftmax")):
        raise UserError(
            f"{name} ends in a sigmoid or softmax, so every answer would be the same. "
            'Return the logit before it: above 0 means "yes".'
        )


def _lazy_parameters(model: nn.Module) -> list[str]:
    return [name for name, value in model.named_parameters() if nn.parameter.is_lazy(value)]


def takes_any_length(model: nn.Module, frames: int, device: torch.device) -> bool:
    """Whether a network built for `frames` frames also runs on the short videos of a curriculum."""
    try:
        for other in (8, 13, frames + 1):
            probe(model, "", other, device)
    except UserError:
        return False
    return True
