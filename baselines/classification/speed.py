"""Mixed precision and compilation where they pay, and pieces of a batch that fit the device."""

from collections.abc import Callable

import torch
from torch import Tensor, nn

from baselines.classification.task import Classification
from baselines.classification.user_models import sample_input
from baselines.models.compiling import compiler_failure, warn_uncompiled
from baselines.models.recurrent import RecurrentNetwork, training_type
from baselines.training.devices import memory
from baselines.training.task import Budget

Forward = Callable[[Tensor], Tensor]

SHARE_FOR_ACTIVATIONS = 0.4
"""Of the device's memory. The backward pass, the optimiser and the libraries' workspaces need the rest."""


def bfloat16_pays(model: nn.Module, device: torch.device, built_in: bool) -> bool:
    """Whether a network that does not manage its own precision should train under autocast."""
    if isinstance(model, RecurrentNetwork) or training_type(device) != torch.bfloat16:
        return False
    # On a CPU the casts slow a small network down, and a user's may not be written for bfloat16.
    return device.type == "cuda" or (built_in and sum(p.numel() for p in model.parameters()) > 1_000_000)


def _in_bfloat16(forward: Forward, device: torch.device) -> Forward:
    def mixed(videos: Tensor) -> Tensor:
        with torch.autocast(device.type, torch.bfloat16):
            return forward(videos)

    return mixed


def _compiled(forward: Forward) -> Forward:
    """`forward` compiled, or as it is on a machine with no compiler."""
    current = torch.compile(forward, dynamic=False)

    def compiled(videos: Tensor) -> Tensor:
        nonlocal current
        try:
            return current(videos)
        except compiler_failure() as error:
            warn_uncompiled(error)
            current = forward
            return current(videos)

    return compiled


def _saved_bytes(forward: Forward, videos: Tensor) -> int:
    """What a forward pass keeps for the backward pass."""
    kept: dict[int, torch.UntypedStorage] = {}

    def keep(tensor: Tensor) -> Tensor:
        if tensor.layout == torch.strided:
            kept[tensor.untyped_storage().data_ptr()] = tensor.untyped_storage()
        return tensor.detach()

    with torch.autograd.graph.saved_tensors_hooks(keep, lambda tensor: tensor):
        forward(videos)
    return sum(storage.nbytes() for storage in kept.values())


def videos_that_fit(forward: Forward, frames: int, device: torch.device) -> int:
    """How many videos can pass at once. A CPU gives no second chance: it is killed when memory runs out."""
    one, two = (_saved_bytes(forward, sample_input(count, frames, device)) for count in (1, 2))
    return max(1, int(SHARE_FOR_ACTIVATIONS * memory(device) / max(two - one, 1)))


def speed_up(
    model: nn.Module,
    task: Classification,
    budget: Budget,
    compile: bool | None,
    float32: bool,
    built_in: bool,
) -> dict[str, bool]:
    """Choose how the task runs the model in training, and say what was chosen."""
    device, frames = task.setup.device, task.setup.data.lengths[-1]
    recurrent = isinstance(model, RecurrentNetwork)
    fused = isinstance(model, RecurrentNetwork) and model.fuses and device.type == "cpu"
    if compile is None:
        # Half a minute of compiling has to be won back.
        long_enough = budget.minutes >= 2 if budget.minutes else (budget.steps or 0) >= 300
        compile = recurrent and long_enough
    mixed = not float32 and bfloat16_pays(model, device, built_in)
    forward = _in_bfloat16(model, device) if mixed else model
    # On a GPU an accelerated recurrent network needs far less than it shows here, and can be retried.
    if task.micro_batch is None and not (recurrent and compile and device.type == "cuda"):
        model.eval()  # Leaves batch-norm statistics alone.
        fitting = videos_that_fit(forward, frames, device)
        task.micro_batch = fitting if fitting < task.setup.choices.batch_size else None
    if isinstance(model, RecurrentNetwork):
        if compile:
            dtype = torch.float32 if float32 or fused else training_type(device)
            # Each length is a shape, and in a mixture so are the videos whose colours are not pure.
            model.accelerate(dtype, len(task.setup.data.lengths) + 1)
            mixed = dtype != torch.float32
    else:
        task.forward = _compiled(forward) if compile else forward
    return {"compiled": compile and not fused, "fused": fused, "mixed_precision": mixed}
