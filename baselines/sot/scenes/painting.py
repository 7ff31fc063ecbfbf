"""Painting one thing into one frame. Only the pixels of its box are touched, which makes it quick."""

import numpy as np

from baselines.sot.opencv import cv2
from baselines.sot.scenes.chance import Floats, rotations
from baselines.sot.scenes.photographs import Pixels
from baselines.sot.scenes.textures import lit
from baselines.sot.scenes.things import SKIN_SPAN, Thing

FINE = 3  # Outlines are filled at this many times the resolution, for smooth edges in the right place.
FRACTION_BITS = 4
CRUMPLE_RATE = 3.0  # radians for each half side


def paint(pixels: Pixels, thing: Thing, frame: int, shutter: float = 0.0) -> None:
    """Paint over `pixels`. The thing is smeared along `shutter` of its last step."""
    outline = thing.outlines[frame]
    step = np.abs(thing.centres[frame] - thing.centres[max(frame - 1, 0)])
    smear = np.rint(step * shutter / 2).astype(int)
    left, top = np.maximum(np.floor(outline.min(0)).astype(int) - smear, 0).tolist()
    right, bottom = np.minimum(np.ceil(outline.max(0)).astype(int) + smear, pixels.shape[1::-1]).tolist()
    if right <= left or bottom <= top:
        return
    x = np.arange(left + 0.5, right, dtype=np.float32) - thing.centres[frame, 0]
    y = np.arange(top + 0.5, bottom, dtype=np.float32) - thing.centres[frame, 1]
    colours = _colours(thing, frame, x, y[:, None])
    cover = _cover(outline - (left, top), len(x), len(y))
    if smear.any():
        kernel = (2 * smear + 1).tolist()
        colours, cover = np.asarray(cv2.blur(colours, kernel)), np.asarray(cv2.blur(cover, kernel))
    share = cover * (thing.surface.opacity[frame] / 255)
    box = pixels[top:bottom, left:right]
    box[:] = cv2.blendLinear(colours, box, share, 1 - share)


def _cover(outline: Floats, width: int, height: int) -> Pixels:
    """How much of each pixel is inside, from 0 to 255."""
    fine = np.zeros((FINE * height, FINE * width), np.uint8)
    corners = np.rint((outline * FINE - 0.5) * 2**FRACTION_BITS).astype(np.int32)
    cv2.fillPoly(fine, [corners], 255, shift=FRACTION_BITS)
    return np.asarray(cv2.resize(fine, (width, height), interpolation=cv2.INTER_AREA))


def _colours(thing: Thing, frame: int, x: Floats, y: Floats) -> Pixels:
    """The surface at a row `x` and a column `y` of offsets from the centre."""
    shape, surface, (skin, other) = thing.shape, thing.surface, thing.skins
    if fade := float(surface.fade[frame]):
        skin = np.asarray(cv2.addWeighted(skin, 1 - fade, other, fade, 0))
    skin = np.asarray(cv2.transform(skin, surface.colours[frame]))

    half_side = shape.half_sides[frame].mean()
    to_skin = rotations(-shape.angle[frame]) / shape.half_sides[frame][:, None]
    scale, middle = len(skin) / (2 * SKIN_SPAN), len(skin) / 2
    # Each map is a function of x plus one of y, so that only the last sum is as large as the box.
    ripple_x, ripple_y = (
        height * np.sin(along * (CRUMPLE_RATE / half_side) + phase)
        for along, (height, phase) in zip((y, x), surface.crumple[frame], strict=True)
    )
    slide_x, slide_y = surface.slide[frame] * scale + middle
    columns = (scale * to_skin[0, 0] * x + slide_x) + scale * (to_skin[0, 1] * y + ripple_x)
    rows = scale * (to_skin[1, 0] * x + ripple_y) + (scale * to_skin[1, 1] * y + slide_y)
    colours = cv2.remap(skin, columns, rows, cv2.INTER_LINEAR, borderMode=cv2.BORDER_REFLECT)

    rise_x, rise_y = surface.shading[frame] / half_side
    return lit(np.asarray(colours), (1 + rise_x * x) + rise_y * y)
