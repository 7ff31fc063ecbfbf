"""Every use of torch's compiler that has no public form. The tests fail if one of them vanishes."""

import logging
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import torch
import torch._functorch.config

CELL_OPTIONS: dict[str, Any] = {
    "layout_optimization": False,  # It would take channels-last maps for channels-first, and transpose them.
    "cpp.enable_tiling_heuristics": False,  # They leave loops that mix two float types unvectorised.
    "cpp.enable_floating_point_contract_flag": "fast",
}

# With a CUDA build of torch and no GPU, compiling for the CPU says this, which is no news and no fault.
logging.getLogger("torch.utils.cpp_extension").addFilter(
    lambda record: not record.getMessage().startswith("No CUDA runtime is found")
)


def compiler_failure() -> type[Exception]:
    """What a compiled function raises with no C++ compiler, with no Triton, or on a card too old for it."""
    from torch._dynamo.exc import TorchDynamoException  # Takes a second, which only compiling should cost.

    return TorchDynamoException


def warn_uncompiled(error: Exception) -> None:
    """Say that the work goes on without the compiler, and why."""
    cause = str(error).strip().partition("\n")[0]
    warnings.warn(f"Running without compilation, which is slower: {cause}", stacklevel=3)


@contextmanager
def compiling_cells(on_gpu: bool) -> Iterator[None]:
    """The compiler's settings while a recurrent cell runs."""
    with (
        # Each model, lesion and batch size is another compilation of the same function.
        torch.compiler.config.patch(recompile_limit=256),  # type: ignore[attr-defined]
        # On a GPU, recomputing element-wise values halves the memory and costs no time.
        torch._functorch.config.patch(aggressive_recomputation=on_gpu),
    ):
        yield
