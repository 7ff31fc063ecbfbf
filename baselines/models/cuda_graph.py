"""Replaying a function's forward and backward passes as two CUDA graphs."""

from collections.abc import Callable, Sequence
from typing import Any

import torch
from torch import Tensor

Function = Callable[..., tuple[Tensor, ...]]


class Graphed:
    """`function` for arguments shaped like `examples`, with two launches in place of thousands.

    torch's `make_graphed_callables` does this too, but its capture fails whenever another thread, such as
    a data loader's, pins memory.
    """

    def __init__(self, function: Function, examples: Sequence[Tensor]) -> None:
        self.inputs = [example.detach().clone().requires_grad_(example.requires_grad) for example in examples]
        learned = [tensor for tensor in self.inputs if tensor.requires_grad]
        self.calls = 0

        stream = torch.cuda.Stream()
        stream.wait_stream(torch.cuda.current_stream())
        with torch.cuda.stream(stream):  # Compiling and autotuning cannot happen during a capture.
            outputs = function(*self.inputs)
            self.output_gradients = [torch.zeros_like(output) for output in outputs]
            torch.autograd.grad(outputs, learned, self.output_gradients)
        torch.cuda.current_stream().wait_stream(stream)

        self.forward, self.backward = torch.cuda.CUDAGraph(), torch.cuda.CUDAGraph()
        with torch.cuda.graph(self.forward, stream=stream, capture_error_mode="thread_local"):
            outputs = function(*self.inputs)
        with torch.cuda.graph(self.backward, self.forward.pool(), stream, capture_error_mode="thread_local"):
            gradients = iter(torch.autograd.grad(outputs, learned, self.output_gradients))
        self.outputs = [output.detach() for output in outputs]
        self.gradients = [next(gradients) if tensor.requires_grad else None for tensor in self.inputs]

    def __call__(self, *inputs: Tensor) -> tuple[Tensor, ...]:
        return tuple(_Replay.apply(self, *inputs))


class _Replay(torch.autograd.Function):
    @staticmethod
    def forward(ctx: Any, graphed: Graphed, *inputs: Tensor) -> tuple[Tensor, ...]:
        for fixed, given in zip(graphed.inputs, inputs, strict=True):
            fixed.detach().copy_(given)
        graphed.forward.replay()
        graphed.calls += 1
        ctx.graphed, ctx.call = graphed, graphed.calls
        return tuple(output.clone() for output in graphed.outputs)

    @staticmethod
    def backward(ctx: Any, *output_gradients: Tensor) -> tuple[Tensor | None, ...]:
        graphed: Graphed = ctx.graphed
        if ctx.call != graphed.calls:  # The activations have been overwritten.
            raise RuntimeError("An accelerated network needs one backward pass after each forward pass.")
        graphed.calls += 1
        for fixed, given in zip(graphed.output_gradients, output_gradients, strict=True):
            fixed.copy_(given)
        graphed.backward.replay()
        return None, *(None if gradient is None else gradient.clone() for gradient in graphed.gradients)
