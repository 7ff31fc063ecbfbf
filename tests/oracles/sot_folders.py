"""Small folders in the benchmarks' layouts, and what the got10k toolkit (0.1.3) gives for them.

The figures came from its `ExperimentOTB`, `ExperimentGOT10k` and `ExperimentVOT`, run on these folders.
"""

import io
from functools import cache

import numpy as np
from PIL import Image

from baselines.sot import Tracker

SIZE = (96, 64)
TOOLKIT = {
    "otb": {"AUC": 58.11976034269027, "precision": 97.04443296799985},
    "got10k": {"AO": 73.45509844947473, "SR50": 78.18930041152263, "SR75": 59.25925925925926},
    "vot": {"accuracy": 25.03665281825209, "failures": 10},
}


@cache
def picture(shade, size=SIZE):
    buffer = io.BytesIO()
    Image.new("RGB", size, (shade,) * 3).save(buffer, "JPEG", quality=100)
    return buffer.getvalue()


def pictures(folder, numbers, digits=8):
    """Each picture's shade is its number, modulo 256."""
    folder.mkdir(parents=True, exist_ok=True)
    for number in numbers:
        (folder / f"{number:0{digits}d}.jpg").write_bytes(picture(number % 256))


def save(path, rows, separator=","):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text("".join(separator.join(f"{x:g}" for x in np.ravel(row)) + "\n" for row in rows))
    return path


def path_of(count, phase=0):
    """Boxes that change size, and cross every edge of the image."""
    t = np.arange(count)[:, None]
    return ([36, 22, 24, 18] + [44, 28, 8, 6] * np.sin(t * [0.11, 0.17, 0.3, 0.2] + phase / 9)).round(2)


def guess(boxes, spread=1.0):
    t = np.arange(len(boxes))[:, None]
    wobble = [22, 12, 6, 5] * np.sin(t * [0.7, 0.4, 0.9, 1.3] + 0.1) ** 3
    return (boxes + spread * wobble * (t % 40) / 30).round(2)


def otb(root):
    """Sequences with OTB's oddities, as {name: true boxes}."""
    layout = {
        "BlurCar1": (range(247, 277), {"": 30}, "\t"),
        "David": (range(1, 771), {"": 471}, ","),
        "Football1": (range(1, 82), {"": 74}, ","),
        "Human4": (range(1, 21), {".1": 0, ".2": 20}, ","),
        "Jogging": (range(1, 26), {".1": 25, ".2": 25}, " "),
    }
    truth = {}
    for name, (numbers, targets, separator) in layout.items():
        pictures(root / name / "img", numbers, 4)
        for target, count in targets.items():
            boxes = path_of(count, len(truth)).round()
            save(root / name / f"groundtruth_rect{target}.txt", boxes, separator)
            if count:
                truth[name + target * (name == "Jogging")] = boxes
    return truth


def got10k(root, split="val", lengths=(12, 50, 31)):
    truth = {}
    for number, count in enumerate(lengths, 1):
        name = f"GOT-10k_{split.title()}_{number:06d}"
        folder = root / split / name
        pictures(folder, range(1, count + 1))
        truth[name] = path_of(count, number)
        save(folder / "groundtruth.txt", truth[name][: 1 if split == "test" else None])
        if split != "test":
            cover = (8 - np.arange(count)) % 9
            for label, values in {"cover": cover, "absence": cover == 0, "cut_by_image": 0 * cover}.items():
                save(folder / f"{label}.label", values.astype(int))
            (folder / "meta_info.ini").write_text(f"[METAINFO]\nurl: none\nresolution: {SIZE}\n")
    (root / split / "list.txt").write_text("\n".join(truth))
    return truth


def lasot(root, name, boxes, occluded=(), out_of_view=()):
    folder = root / name.split("-")[0] / name
    pictures(folder / "img", range(1, len(boxes) + 1))
    save(folder / "groundtruth.txt", boxes)
    for flag, frames in {"full_occlusion": occluded, "out_of_view": out_of_view}.items():
        save(folder / f"{flag}.txt", [np.isin(range(len(boxes)), frames).astype(int)])
    return folder


def trackingnet(chunk, name, boxes, count=None):
    pictures(chunk / "frames" / name, range(count or len(boxes)), 1)
    save(chunk / "anno" / f"{name}.txt", boxes)


def vot(root, lengths=(90, 45), images="color"):
    for number, count in enumerate(lengths):
        name, boxes = f"ball{number}", path_of(count, number)
        centres = boxes[:, :2] @ [1, 1j] + boxes[:, 2:] @ [0.5, 0.5j]
        around = boxes[:, 2:] @ [[-0.5, 0.5, 0.5, -0.5], [-0.5j, -0.5j, 0.5j, 0.5j]]
        corners = centres[:, None] + around * np.exp(0.05j * np.arange(count))[:, None]
        pictures(root / name / images, range(1, count + 1))
        save(root / name / "groundtruth.txt", np.stack([corners.real, corners.imag], 2).round(2))
    (root / "list.txt").write_text("".join(f"ball{number}\n" for number in range(len(lengths))))


class Drifting(Tracker):
    """Moves its box by a fixed step, whatever it sees."""

    name = "drifting"

    def __init__(self, step=(2.5, 1.25)):
        self.step = np.array([*step, 0, 0])

    def start(self, frame, box):
        self.box = box

    def update(self, frame):
        self.box = self.box + self.step
        return self.box

    def identity(self):
        return f"drifting {self.step}"
