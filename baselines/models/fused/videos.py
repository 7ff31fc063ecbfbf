"""Videos as the numbers of their few colours, and a cell's loop over them as a function for autograd."""

from collections.abc import Callable, Iterable
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor

from baselines.compiling import compiled
from baselines.models.fused.winograd import PADDED, SIDE, Floats
from pathtracker.support.memory import keep_freed_memory

Numbers = NDArray[np.uint8]
Arrays = tuple[Floats, ...]

BLACK, OUTSIDE = 0, 1
"""The first two numbers. The second is that of the border around a frame."""


@compiled
def _number_colours(videos: Floats, numbers: Numbers, palette: Floats) -> int:
    count = OUTSIDE + 1
    for video, frame, row in np.ndindex(videos.shape[:3]):
        for column in range(SIDE):
            red, green = videos[video, frame, row, column, 0], videos[video, frame, row, column, 1]
            blue, number = videos[video, frame, row, column, 2], BLACK
            if red != 0 or green != 0 or blue != 0:
                number = OUTSIDE + 1
                while number < count and (
                    palette[number, 0] != red or palette[number, 1] != green or palette[number, 2] != blue
                ):
                    number += 1
                if number == len(palette):
                    return 0
                palette[number, 0], palette[number, 1], palette[number, 2] = red, green, blue
                count = max(count, number + 1)
            numbers[video, frame, row + 1, column + 1] = number
    return count


def numbered(videos: Tensor) -> tuple[Numbers, Tensor] | None:
    """Each pixel's number (batch, frames, 34, 34) and each number's colour, or None if there are too many."""
    numbers = np.full((len(videos), videos.shape[2], PADDED, PADDED), OUTSIDE, np.uint8)
    palette = np.zeros((256, 3), np.float32)
    count = _number_colours(videos.permute(0, 2, 3, 4, 1).contiguous().numpy(), numbers, palette)
    return (numbers, torch.from_numpy(palette[:count])) if count else None


@dataclass(frozen=True)
class Loop:
    """A cell over the frames of one video. Its last state is (maps, 34, 34, channels)."""

    room: Callable[[Arrays, int], Arrays]
    """Given the weights, arrays to keep so many frames' maps in. The first is for the states."""
    forward: Callable[[Numbers, Arrays, Arrays, int, int], None]
    """Given a frame, the weights and the room, it goes from the state in one slot to that in another."""
    backward: Callable[[Numbers, Arrays, Arrays, Floats, Arrays], None]
    """Given a video, the weights, the room and the last state's gradient, it adds to the weights'."""

    def last_state(self, numbers: Numbers, weights: Iterable[Tensor]) -> tuple[Tensor, ...]:
        """Maps (batch, 32, 32, channels), with a gradient if torch wants one."""
        keep_freed_memory(however_large=False)
        state = _Unrolled.apply(self, numbers, torch.is_grad_enabled(), *weights)
        return state[:, :, 1:-1, 1:-1].unbind(1)


def _in_threads(work: Callable[..., Any], *arguments: Iterable[Any]) -> list[Any]:
    if torch.get_num_threads() == 1:
        return list(map(work, *arguments))
    with ThreadPoolExecutor(torch.get_num_threads()) as pool:
        return list(pool.map(work, *arguments))


def _arrays(tensors: Iterable[Tensor]) -> Arrays:
    return tuple(tensor.detach().contiguous().numpy() for tensor in tensors)


class _Unrolled(torch.autograd.Function):
    @staticmethod
    def forward(ctx: Any, loop: Loop, numbers: Numbers, keep: bool, *weights: Tensor) -> Tensor:
        arrays = _arrays(weights)

        def unroll(video: Numbers, room: Arrays | None) -> Floats:
            room = room or loop.room(arrays, 1)
            for t, frame in enumerate(video):
                old, new = (t, t + 1) if keep else (0, 0)
                loop.forward(frame, arrays, room, old, new)
            return room[0][new]

        # Large rooms are made in this thread: the memory of others goes back to the system after each step.
        rooms = [loop.room(arrays, len(video)) if keep else None for video in numbers]
        states = _in_threads(unroll, numbers, rooms)
        ctx.loop, ctx.numbers, ctx.weights = loop, numbers, arrays
        ctx.save_for_backward(*(torch.from_numpy(array) for room in rooms for array in room or ()))
        return torch.from_numpy(np.stack(states))

    @staticmethod
    @torch.autograd.function.once_differentiable
    def backward(ctx: Any, d_state: Tensor) -> tuple[Tensor | None, ...]:
        kept, count = _arrays(ctx.saved_tensors), len(d_state)
        each = len(kept) // count

        def gradients(video: int) -> Arrays:
            found = tuple(np.zeros_like(array) for array in ctx.weights)
            own = kept[video * each : (video + 1) * each]
            ctx.loop.backward(ctx.numbers[video], ctx.weights, own, d_state[video].numpy().copy(), found)
            return found

        # Summed in the videos' order, so that the threads' timing changes nothing.
        by_weight = zip(*_in_threads(gradients, range(count)), strict=True)
        return None, None, None, *(torch.from_numpy(sum(parts[1:], parts[0])) for parts in by_weight)
