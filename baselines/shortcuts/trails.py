"""Features of a video collapsed into one image, in which each dot has left a trail.

A pixel's value, its dwell, is the number of frames in which it was lit. The order of the frames is gone, so
the question becomes a spatial one: does a trail of the right weight run from one marker to the other?
"""

import numpy as np

from baselines.compiling import compiled
from baselines.shortcuts.dots import marker_features
from baselines.shortcuts.tracing import BORDER, OFFSET, WIDTH, apart, moves_within, trace
from pathtracker.stimuli.settings import SIZE

GAPPY_DWELL = 1.45  # A mean dwell below this comes from fast dots, which skip pixels.

PER_MARKER = 17
# What is measured from each marker. Dwell is counted in whole videos: one dot leaves a dwell of 1.
(
    # The patch of lit pixels that the marker lies in.
    PATCH_DWELL,
    PATCH_PIXELS,
    PATCH_DEPTH,  # Hops to its farthest pixel.
    ROUTE_HOPS,  # The shortest route to the other marker. This and the next two are -1 if there is none.
    ROUTE_DWELL,
    ROUTE_DETOUR,
    FARTHEST_TO_OTHER,  # The distance from the patch's farthest pixel to the other marker.
    # The smoothest traces of one dot's dwell: see `Traces`.
    ARRIVED_COST,
    ASTRAY_COST,
    ARRIVED_LESS_ASTRAY,
    ARRIVED_DWELL,
    ASTRAY_GAP,
    PASSING_COST,
    TRACE_STEPS,
    # The marker's surroundings, with dwell in frames.
    OWN_DWELL,
    LIT_NEIGHBOURS,
    NEARBY_DWELL,
) = range(PER_MARKER)


def trail_features(start: np.ndarray, goal: np.ndarray, dwell: np.ndarray, frames: int) -> np.ndarray:
    """Features of dwell images (N, 32, 32), each summed over `frames` frames."""
    images = np.zeros((len(dwell), WIDTH, WIDTH), np.float32)
    images[:, BORDER : BORDER + SIZE, BORDER : BORDER + SIZE] = dwell
    markers = (np.stack([start, goal], axis=1).astype(np.int64) + BORDER) @ [WIDTH, 1]
    lit_pixels, visible_dots = np.count_nonzero(dwell, axis=(1, 2)), dwell.sum(axis=(1, 2)) / frames
    from_markers = _measure(images.reshape(len(dwell), -1), markers, frames, _NEAR, _FAR)
    return np.column_stack(
        [marker_features(start, goal), lit_pixels, visible_dots, from_markers.reshape(len(dwell), -1)]
    )


_NEAR, _FAR = moves_within(1), moves_within(2)


@compiled
def _measure(
    images: np.ndarray, markers: np.ndarray, frames: int, near: np.ndarray, far: np.ndarray
) -> np.ndarray:
    """(N, the start and the goal, PER_MARKER)."""
    features = np.zeros((len(images), 2, PER_MARKER), np.float32)
    for video, image in enumerate(images):
        moves = far if image.sum() < GAPPY_DWELL * np.count_nonzero(image) else near
        for side in range(2):
            marker, other, out = markers[video, side], markers[video, 1 - side], features[video, side]
            _measure_patch(image, marker, other, frames, moves, out)

            traces = trace(image, marker, other, frames, moves)
            out[ARRIVED_COST], out[ARRIVED_DWELL] = traces.arrived_cost, traces.arrived_dwell
            out[ASTRAY_COST], out[ASTRAY_GAP] = traces.astray_cost, traces.astray_gap
            out[ARRIVED_LESS_ASTRAY] = traces.arrived_cost - traces.astray_cost
            out[PASSING_COST], out[TRACE_STEPS] = traces.passing_cost, traces.steps

            out[OWN_DWELL] = image[marker]
            for move in near:
                if image[marker + int(move[OFFSET])] > 0:
                    out[LIT_NEIGHBOURS] += 1
            for move in far:
                out[NEARBY_DWELL] += image[marker + int(move[OFFSET])]
    return features


@compiled
def _measure_patch(
    image: np.ndarray, marker: int, other: int, frames: int, moves: np.ndarray, out: np.ndarray
) -> None:
    """Spread over lit pixels from one marker, and measure what is reached and how."""
    hops = np.full(len(image), -1, np.int16)
    route_dwell = np.empty(len(image), np.float32)  # Along the fewest hops.
    queue = np.empty(len(image), np.int16)
    hops[marker], route_dwell[marker], queue[0] = 0, image[marker], marker
    done, queued, patch_dwell = 0, 1, 0.0
    while done < queued:
        pixel = queue[done]
        done += 1
        patch_dwell += image[pixel]
        for move in range(len(moves)):
            ahead = pixel + int(moves[move, OFFSET])
            if image[ahead] > 0 and hops[ahead] < 0:
                hops[ahead] = hops[pixel] + 1
                route_dwell[ahead] = route_dwell[pixel] + image[ahead]
                queue[queued] = ahead
                queued += 1
    farthest = queue[queued - 1]
    out[PATCH_DWELL], out[PATCH_PIXELS], out[PATCH_DEPTH] = patch_dwell / frames, queued, hops[farthest]
    out[FARTHEST_TO_OTHER] = apart(farthest, other)
    if hops[other] >= 0:
        out[ROUTE_HOPS], out[ROUTE_DWELL] = hops[other], route_dwell[other] / frames
        out[ROUTE_DETOUR] = hops[other] / (1 + apart(marker, other))
    else:
        out[ROUTE_HOPS] = out[ROUTE_DWELL] = out[ROUTE_DETOUR] = -1
