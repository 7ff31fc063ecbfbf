"""Overlaps and distances of boxes, (N, 4) as left, top, width, height, and of VOT's rotated boxes, (N, 8)."""

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.float64]
Size = tuple[int, int]  # an image's width and height
Point = tuple[float, float]


def has_area(boxes: Floats) -> NDArray[np.bool_]:
    """False also for a box of NaN."""
    return (boxes[..., 2] > 0) & (boxes[..., 3] > 0)


def overlap(a: Floats, b: Floats) -> Floats:
    """Intersection over union; 0 where a box is NaN."""
    sides = np.minimum(a[:, :2] + a[:, 2:], b[:, :2] + b[:, 2:]) - np.maximum(a[:, :2], b[:, :2])
    shared = sides.clip(min=0).prod(1)
    union = a[:, 2:].prod(1) + b[:, 2:].prod(1) - shared
    # Rounding must not lift two equal boxes over the last threshold, which is 1.
    return np.divide(shared, union, out=np.zeros(len(a)), where=union > 0).clip(0, 1)


def centre_offsets(a: Floats, b: Floats) -> Floats:
    """(N, 2). The toolkits' centre is that of the pixels, and the same sum rounds as theirs does."""
    return (a[:, :2] + (a[:, 2:] - 1) / 2) - (b[:, :2] + (b[:, 2:] - 1) / 2)


def clipped(boxes: Floats, size: Size | None) -> Floats:
    """GOT-10k's clipping: a box that starts outside the image is moved in, not cut, and then cut to fit."""
    if size is None:
        return boxes
    corner = boxes[:, :2].clip(0, size)
    return np.hstack([corner, boxes[:, 2:].clip(0, size - corner)])


def upright(shapes: Floats) -> Floats:
    """Boxes as they are; for four corners, the upright box with the same centre and about the same area."""
    if shapes.shape[1] == 4:
        return shapes
    corners = shapes.reshape(-1, 4, 2)
    extent = np.ptp(corners, axis=1)
    area = np.linalg.norm(np.diff(corners[:, :3], axis=1), axis=2).prod(1, keepdims=True)
    room = extent.prod(1, keepdims=True)
    sides = np.where(room == 0, 0, np.sqrt(area / np.where(room == 0, 1, room)) * extent + 1)
    return np.hstack([corners.mean(1) - sides / 2, sides])


def is_convex(polygons: Floats) -> NDArray[np.bool_]:
    """Whether four corners go round, either way."""
    corners = polygons.reshape(-1, 4, 2)
    edges = np.roll(corners, -1, axis=1) - corners
    following = np.roll(edges, -1, axis=1)
    turns = edges[..., 0] * following[..., 1] - edges[..., 1] * following[..., 0]
    return ~((turns.max(1) > 0) & (turns.min(1) < 0))


def corners_of(shape: Floats) -> list[Point]:
    """The corners of one box or rotated box, in turn."""
    if len(shape) == 8:
        return list(zip(shape[::2].tolist(), shape[1::2].tolist(), strict=True))
    left, top, width, height = shape.tolist()
    return [(left, top), (left + width, top), (left + width, top + height), (left, top + height)]


def polygon_overlap(a: Floats, b: Floats, size: Size | None) -> float:
    """Intersection over union, within the image, of two shapes that are each a box or four corners."""
    if np.isnan(a).any() or np.isnan(b).any():
        return 0.0
    first, second = corners_of(a), corners_of(b)
    if size:
        image = corners_of(np.array([0, 0, *size], float))
        first, second = _intersection(first, image), _intersection(second, image)
    areas = abs(_signed_area(first)), abs(_signed_area(second))
    if not min(areas):
        return 0.0
    shared = abs(_signed_area(_intersection(first, corners_of(b))))
    return min(shared / (sum(areas) - shared), 1.0)


def _edges(points: list[Point]) -> list[tuple[Point, Point]]:
    return list(zip(points, points[1:] + points[:1], strict=True))


def _signed_area(points: list[Point]) -> float:
    """Measured from the first point, so that points on an upright or level line give exactly 0."""
    shifted = [(x - points[0][0], y - points[0][1]) for x, y in points]
    return sum(x0 * y1 - x1 * y0 for (x0, y0), (x1, y1) in _edges(shifted)) / 2


def _intersection(points: list[Point], convex: list[Point]) -> list[Point]:
    """Sutherland and Hodgman's method: cut the polygon along each edge of the convex one."""
    for (x0, y0), (x1, y1) in _edges(convex if _signed_area(convex) > 0 else convex[::-1]):
        kept = []
        for start, end in _edges(points):
            here, there = ((x1 - x0) * (y - y0) - (y1 - y0) * (x - x0) for x, y in (start, end))
            if here >= 0:
                kept.append(start)
            if here * there < 0:
                share = here / (here - there)
                kept.append((start[0] + share * (end[0] - start[0]), start[1] + share * (end[1] - start[1])))
        points = kept
    return points
