"""The device to compute on, and the processes that train together under torchrun."""

import atexit
import os
import warnings
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import TypeVar, cast

import torch
import torch.distributed as dist
from torch import Tensor

from pathtracker.support.errors import UserError

T = TypeVar("T")


def choose_device(name: str | torch.device | None = None) -> torch.device:
    """The named device, or else the best one here: CUDA (this process's card), MPS, then the CPU."""
    counts = {"cuda": torch.cuda.device_count(), "mps": int(torch.backends.mps.is_available()), "cpu": 1}
    if not torch.cuda.is_available():
        counts["cuda"] = 0
    present = [kind for kind, count in counts.items() if count]
    kind, _, index = str(name or present[0]).lower().partition(":")
    if kind == "cuda":
        index = index or os.environ.get("LOCAL_RANK", "0")
    if kind not in present or (index and not (index.isdecimal() and int(index) < counts[kind])):
        have = ", ".join(f"cuda:0 to cuda:{counts[k] - 1}" if k == "cuda" else k for k in present)
        raise UserError(f"There is no device {kind}{':' if index else ''}{index} here, only {have}.")
    if kind != "cuda":
        return torch.device(kind)
    if problem := _unsupported_card(int(index)):
        if name:
            raise UserError(problem)
        warnings.warn(f"Using the CPU. {problem}", stacklevel=1)
        return torch.device("cpu")
    return torch.device(kind, int(index))


def _unsupported_card(index: int) -> str | None:
    """What to install, if this build of torch has no code that the card can run."""
    builds = torch.cuda.get_arch_list()  # Such as sm_86, sm_90a or compute_120.
    if torch.version.cuda is None or not builds:  # ROCm names its cards in another way.
        return None
    major, minor = torch.cuda.get_device_capability(index)
    card = 10 * major + minor
    for build in builds:
        form, _, number = build.partition("_")
        made_for = int(number.rstrip("af"))
        # Machine code (sm) runs on later cards of its generation; the driver compiles PTX for any later one.
        if made_for <= card and (form == "compute" or made_for // 10 == major):
            return None
    problem = (
        f"torch {torch.__version__} has no code for the {torch.cuda.get_device_name(index)} "
        f"(compute capability {major}.{minor})."
    )
    if card < 50:
        return f"{problem} No build of torch 2.11 or later has; pass --device cpu."
    cuda = "cu126" if card < 75 else "cu130"  # CUDA 13 dropped the cards before Turing.
    return (
        f"{problem} Install this build: pip install --force-reinstall torch torchvision "
        f"--index-url https://download.pytorch.org/whl/{cuda}"
    )


def hardware(device: torch.device) -> str:
    """The device in words, for a run's record."""
    if device.type == "cuda":
        return torch.cuda.get_device_name(device)
    return "Apple GPU" if device.type == "mps" else f"{torch.get_num_threads()}-thread CPU"


def memory(device: torch.device) -> int:
    """The bytes that the device has in all, or that a container allows."""
    if device.type == "cuda":
        return torch.cuda.get_device_properties(device).total_memory
    if device.type == "mps":
        return torch.mps.recommended_max_memory()
    total = os.sysconf("SC_PAGE_SIZE") * os.sysconf("SC_PHYS_PAGES") if hasattr(os, "sysconf") else 8 << 30
    allowed = Path("/sys/fs/cgroup/memory.max")
    if allowed.exists() and (limit := allowed.read_text().strip()).isdecimal():
        total = min(total, int(limit))
    return total // int(os.environ.get("LOCAL_WORLD_SIZE", "1"))


def to_device(tensor: Tensor, device: torch.device) -> Tensor:
    """Copy a tensor from the CPU without waiting for the device's queue."""
    if device.type != "cuda":
        return tensor.to(device)
    # Pinned here, not in the thread that made it: pinning there would break a CUDA graph being captured.
    return tensor.pin_memory().to(device, non_blocking=True)


@dataclass(frozen=True)
class World:
    """This process's place among those that train one model. With one process nothing is exchanged."""

    rank: int = 0
    size: int = 1

    @property
    def leads(self) -> bool:
        """Whether this is the process that validates and writes."""
        return self.rank == 0

    def share(self, count: int) -> slice:
        """This process's part of `count` examples."""
        if count < self.size:
            raise UserError(f"A batch of {count} cannot be shared among {self.size} processes.")
        return slice(count * self.rank // self.size, count * (self.rank + 1) // self.size)

    def total(self, values: Tensor) -> Tensor:
        """The sum of a CPU tensor over the processes."""
        if self.size > 1:
            dist.all_reduce(values)
        return values

    def largest(self, values: Sequence[float]) -> list[float]:
        """The largest of each value over the processes. Never waits for a GPU."""
        if self.size == 1:
            return list(values)
        joined = torch.tensor(values, dtype=torch.float64)
        dist.all_reduce(joined, dist.ReduceOp.MAX)
        return joined.tolist()

    def from_leader(self, work: Callable[[], T]) -> T:
        """Do `work` in the first process; every process gets its result, or its UserError."""
        if self.size == 1:
            return work()
        result: list[object] = [None]
        if self.leads:
            try:
                result[0] = work()
            except UserError as error:
                result[0] = error
        dist.broadcast_object_list(result, device=torch.device("cpu"))
        if isinstance(result[0], UserError):
            raise result[0]
        return cast(T, result[0])


def is_leader() -> bool:
    """Whether this is the only process, or the first that torchrun started."""
    return os.environ.get("RANK", "0") == "0"


@contextmanager
def joined_world(device: torch.device) -> Iterator[World]:
    """Make `device` current, and join the other processes if torchrun started several."""
    with ExitStack() as stack:
        if device.type == "cuda":
            stack.enter_context(torch.cuda.device(device))
        if int(os.environ.get("WORLD_SIZE", "1")) == 1:
            yield World()
            return
        if not dist.is_initialized():
            # It stays open for any later run: torchrun's store cannot serve a second group of one name.
            dist.init_process_group("cpu:gloo,cuda:nccl" if device.type == "cuda" else "gloo")
            atexit.register(dist.destroy_process_group)
        yield World(dist.get_rank(), dist.get_world_size())
