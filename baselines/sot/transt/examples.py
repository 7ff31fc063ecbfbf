"""From a video to one training example: a template, and jittered search crops with their true boxes."""

import numpy as np
from numpy.typing import NDArray

from baselines.sot.protocol import Box, Footage, Frame
from baselines.sot.transt.architecture import Architecture
from baselines.sot.transt.crops import Window, crop, mean_colour, window_around
from baselines.sot.transt.recipes import Recipe

# The share of the target that must show, where a video knows it.
SHOWN_IN_TEMPLATE, SHOWN_IN_SEARCH = 0.8, 0.3
LUMA = np.array([0.299, 0.587, 0.114], np.float32)

Indices = NDArray[np.intp]


def shown(video: Footage) -> NDArray[np.float64]:
    """How much of the target shows in each frame; nothing where its box is empty or unknown."""
    usable = video.visible & np.isfinite(video.boxes).all(1) & (video.boxes[:, 2:] >= 1).all(1)
    return np.where(usable, getattr(video, "visibility", 1.0), 0.0)


def draw_frames(rng: np.random.Generator, video: Footage, recipe: Recipe) -> tuple[int, Indices]:
    """The template's frame, and those of the search crops."""
    shares = shown(video)
    template = int(rng.choice(np.flatnonzero(shares >= SHOWN_IN_TEMPLATE * shares.max())))
    near = np.flatnonzero(shares >= SHOWN_IN_SEARCH * shares.max())
    near = near[abs(near - template) <= recipe.gap]
    if recipe.span and len(near) > recipe.span:
        near = near[rng.integers(len(near) - recipe.span + 1) :][: recipe.span]
    searches = np.sort(rng.choice(near, recipe.frames, replace=len(near) < recipe.frames))
    # The authors' rule for clips.
    return template, searches if searches[-1] < template else searches[::-1]


def _jittered(rng: np.random.Generator, boxes: NDArray[np.float64], recipe: Recipe) -> NDArray[np.float64]:
    """Where a tracker might have believed the boxes (frames, 4) to be."""
    count = 2 if recipe.in_order else len(boxes)
    growth, shift = rng.normal(0, recipe.rescale, (count, 2)), rng.uniform(-1, 1, (count, 2)) * recipe.shift
    if recipe.in_order:
        growth, shift = (np.linspace(ends[0], ends[1], len(boxes)) for ends in (growth, shift))
    sides = boxes[:, 2:] * np.exp(growth)
    centres = boxes[:, :2] + boxes[:, 2:] / 2 + shift * sides.mean(1, keepdims=True)
    return np.hstack([centres - sides / 2, sides])


def _any_box_near(rng: np.random.Generator, box: Box) -> Box:
    """Real targets, such as a face, are often not a whole object with an outline."""
    sides = box[2:] * rng.uniform(0.5, 1.1, 2)
    return np.concatenate([box[:2] + box[2:] * rng.random(2) - sides / 2, sides])


def draw_example(
    rng: np.random.Generator, video: Footage, size: Architecture, recipe: Recipe
) -> dict[str, NDArray[np.generic]]:
    """`template` (H, W, 3) and `search` (frames, H, W, 3) as uint8, with `template_box` and `boxes`."""
    first, others = draw_frames(rng, video, recipe)
    frame, box = video.frame(first), video.boxes[first]
    if rng.random() < recipe.stills:
        box = _any_box_near(rng, box)
        frames, boxes = [frame] * recipe.frames, np.tile(box, (recipe.frames, 1))
    else:
        frames, boxes = [video.frame(int(index)) for index in others], video.boxes[others]
    fill, grey = mean_colour(frame), rng.random() < recipe.grey

    def cut(frame: Frame, window: Window, pixels: int, gain: float) -> Frame:
        image = crop(frame, window, pixels, fill, size.exact_crops) * np.float32(gain)
        if grey:
            image[:] = (image @ LUMA)[..., None]
        return np.minimum(image + 0.5, 255).astype(np.uint8)

    stretches = np.exp(rng.normal(0, recipe.stretch, recipe.frames))
    windows = [
        window_around(believed, size.search_reach, stretch)
        for believed, stretch in zip(_jittered(rng, boxes, recipe), stretches, strict=True)
    ]
    around_template = window_around(box, size.template_reach)
    template_gain, gain = 1 + rng.uniform(-1, 1, 2) * recipe.brightness
    return {
        "template": cut(frame, around_template, size.template_pixels, template_gain),
        "template_box": around_template.fractions(box).astype(np.float32),
        "search": np.stack(
            [cut(f, w, size.search_pixels, gain) for f, w in zip(frames, windows, strict=True)]
        ),
        "boxes": np.array([w.fractions(b) for w, b in zip(windows, boxes, strict=True)], np.float32),
    }
