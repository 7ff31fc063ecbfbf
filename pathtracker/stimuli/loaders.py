"""Giving a stream new videos for each worker, process and pass of a torch DataLoader.

torch is never imported here: where a loader runs, it has been.
"""

import inspect
import os
import sys
from collections import Counter
from typing import Any

_PASSES_IN_THIS_WORKER: Counter[tuple[str, str]] = Counter()
_FIRST_PASS_SEEDS: dict[tuple[int, str, str], int] = {}
"""By torch's seed, split and stream: the seed that the first pass with no workers drew."""


def split_for_this_pass(split: str, stream: str, sharded: bool) -> str:
    """The random stream to draw from, which outside a loader is `split`. `stream` tells streams apart."""
    data = sys.modules.get("torch.utils.data")
    if data is None:
        return split
    if worker := data.get_worker_info():
        # A new worker has a new seed, but a persistent one keeps its seed from pass to pass.
        split, passes = f"{split}/worker {worker.id}/{worker.seed}", _PASSES_IN_THIS_WORKER
    elif (loading := _pass_under_way()) is not None:
        # The first pass has the plain stream. Later ones differ by their seeds, even on a dataset made anew.
        first_seed = _FIRST_PASS_SEEDS.setdefault(
            (sys.modules["torch"].initial_seed(), split, stream), loading._base_seed
        )
        if loading._base_seed != first_seed:
            split = f"{split}/loader {loading._base_seed}"
        # Counted on the dataset too, for programs that seed torch again before each pass.
        passes = vars(loading._dataset).setdefault("_pathtracker_passes", Counter())
    else:
        return split
    # The processes of a distributed run are often seeded alike.
    if not sharded and (rank := _rank()):
        split = f"{split}/rank {rank}"
    earlier = passes[split, stream]
    passes[split, stream] += 1
    return f"{split}/pass {earlier}" if earlier else split


def _pass_under_way() -> Any:
    """The iterator of the loader with no workers that called us, if one did. Only the call stack tells."""
    frame = inspect.currentframe()
    while frame:
        if frame.f_globals.get("__name__") == "torch.utils.data.dataloader":
            caller = frame.f_locals.get("self")
            if hasattr(caller, "_base_seed"):
                return caller
        frame = frame.f_back
    return None


def _rank() -> int:
    distributed = sys.modules.get("torch.distributed")
    if distributed and distributed.is_available() and distributed.is_initialized():
        return distributed.get_rank()
    rank = os.environ.get("RANK", "")  # From torchrun. A worker that was not forked has only this.
    return int(rank) if rank.isdecimal() else 0
