"""Quick ways to handle arrays of points (..., 2). NumPy's own are slow along so short a last axis."""

from collections.abc import Iterator
from typing import Any

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.float32]
Points = NDArray[np.complex64]

_POINTS_IN_CACHE = 1 << 16


def whole_points(points: Floats) -> Points:
    """A view (...) of the points with one item for each, to copy them by."""
    return points.view(np.complex64)[..., 0]


def both_axes(points: Points) -> Floats:
    """The opposite of `whole_points`: a view (..., 2)."""
    return points[..., None].view(np.float32)


def pick(points: Floats, *index: Any) -> Floats:
    """`points[index]`, for an index that leaves the last axis alone, as a contiguous array."""
    return both_axes(np.ascontiguousarray(whole_points(points)[index]))


def reverse_where(backwards: NDArray[np.bool_], paths: Floats) -> None:
    """Reverse in time those of the paths (..., frames, 2) that `backwards` marks."""
    points = whole_points(paths)
    points[backwards] = points[backwards][..., ::-1]


def for_both_axes(values: Floats) -> Floats:
    """(..., 2) from (...), to multiply points by."""
    return np.stack([values, values], axis=-1)


def on_both_axes(test: NDArray[np.bool_]) -> NDArray[np.bool_]:
    """`test.all(axis=-1)`: each pair of bytes is read as one number."""
    return np.ascontiguousarray(test).view(np.uint16)[..., 0] == 0x0101


def squared_length(vectors: Floats) -> Floats:
    squares = vectors * vectors
    return squares[..., 0] + squares[..., 1]


def in_pieces(count: int, points_each: int, points_at_once: int = _POINTS_IN_CACHE) -> Iterator[slice]:
    """Slices of `count` things; by default, few enough to be worked on in the processor's cache."""
    size = 1 + points_at_once // points_each
    return (slice(first, min(first + size, count)) for first in range(0, count, size))
