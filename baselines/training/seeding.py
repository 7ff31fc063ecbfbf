"""The global random generators that a user's code may draw on: Python's, NumPy's and torch's."""
# ruff: noqa: NPY002

import random
from collections.abc import Iterator
from contextlib import contextmanager

import numpy as np
import torch


def seed_all(seed: int) -> None:
    """Seed all three."""
    random.seed(seed)
    # NumPy's generator is of the same kind as torch's, and would give the same numbers for the same seed.
    np.random.seed(np.random.SeedSequence(seed).generate_state(4))
    torch.manual_seed(seed % 2**63)


@contextmanager
def seeded(seed: int) -> Iterator[None]:
    """Seed all three for a block, and then put them back, so that the caller's own draws do not repeat."""
    python_state, numpy_state = random.getstate(), np.random.get_state()
    cards = [torch.cuda.current_device()] if torch.cuda.is_initialized() else []
    try:
        with torch.random.fork_rng(cards, device_type="cuda"):
            seed_all(seed)
            yield
    finally:
        random.setstate(python_state)
        np.random.set_state(numpy_state)
