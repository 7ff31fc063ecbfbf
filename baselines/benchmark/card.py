"""A suite's Croissant card, and the table of its videos that the card describes."""

import hashlib
import json
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import pandas as pd

from baselines.benchmark.checksums import CHECKSUMS
from pathtracker.formats.dataset import Dataset
from pathtracker.formats.tables import write_csv
from pathtracker.stimuli.suites import VIDEOS_PER_TRACK, Suite
from pathtracker.support.files import written_aside

CARD, INDEX = "croissant.json", "index.csv"

_FIELDS = {
    "stimulus": ("Text", "The video's id: v and the XXH3-64 hash of its pixels."),
    "track": ("Text", "The video is in the file <track>.h5."),
    "row": ("Integer", "Its row, from 0, in that file's array `videos`: uint8 (videos, frames, 32, 32, 3)."),
    "scene": ("Text", "Videos of one scene are the same frames in opposite orders."),
    "condition": ("Text", "The settings that the track is drawn with."),
    "label": ("Integer", "1 if a dot that starts in a red marker ends in the blue one, otherwise 0."),
}
_PAPER = (
    "@inproceedings{linsley2021tracking, title={Tracking Without Re-recognition in Humans and Machines}, "
    "author={Linsley, Drew and Malik, Girik and Kim, Junkyung and Govindarajan, Lakshmi Narasimhan and "
    "Mingolla, Ennio and Serre, Thomas}, booktitle={NeurIPS}, year={2021}}"
)
_CROISSANT_TERMS = (
    "citeAs column equivalentProperty extract field fileObject fileProperty fileSet format includes "
    "isLiveDataset jsonPath key md5 parentField path recordSet references regex repeated replace "
    "samplingRate separator source subField transform"
)
_CONTEXT = {
    "@language": "en",
    "@vocab": "https://schema.org/",
    "sc": "https://schema.org/",
    "cr": "http://mlcommons.org/croissant/",
    "rai": "http://mlcommons.org/croissant/RAI/",
    "dct": "http://purl.org/dc/terms/",
    "conformsTo": "dct:conformsTo",
    "data": {"@id": "cr:data", "@type": "@json"},
    "dataType": {"@id": "cr:dataType", "@type": "@vocab"},
    "examples": {"@id": "cr:examples", "@type": "@json"},
    **{term: f"cr:{term}" for term in _CROISSANT_TERMS.split()},
}


def write_card(suite: Suite, datasets: Mapping[str, Dataset], folder: Path) -> None:
    """Write both beside the videos, so that the folder can be published as it is."""
    tables = [
        pd.DataFrame(
            {
                "stimulus": dataset.ids,
                "track": track,
                "row": range(len(dataset)),
                "scene": dataset.ids if dataset.scenes is None else dataset.scenes,
                "condition": dataset.condition,
                "label": dataset.labels,
            }
        )
        for track, dataset in datasets.items()
    ]
    write_csv(pd.concat(tables), folder / INDEX)
    card = _card(suite, len(tables[0]), hashlib.sha256((folder / INDEX).read_bytes()).hexdigest())
    with written_aside(folder / CARD) as partial:
        partial.write_text(json.dumps(card, indent=2) + "\n", encoding="utf-8")


def _card(suite: Suite, videos: int, index_checksum: str) -> dict[str, Any]:
    partial = videos < VIDEOS_PER_TRACK
    options = f"--suite {suite.name}" + (f" --videos {videos}" if partial else "")
    return {
        "@context": _CONTEXT,
        "@type": "sc:Dataset",
        "conformsTo": "http://mlcommons.org/croissant/1.0",
        "name": f"pathtracker-{suite.name}{'-partial' if partial else ''}",
        "description": (
            "Synthetic 32x32 videos of moving dots: does the dot that starts in the red marker end in the "
            f"blue one? {len(suite.tracks)} tracks of {videos} videos, for testing only. {suite.summary} "
            f"`pathtracker benchmark {options} --out DIR` writes them into DIR/videos, with this card."
        ),
        "version": "1.0.0",
        "datePublished": "2027-01-04",
        "license": "https://spdx.org/licenses/MIT.html",
        "citeAs": _PAPER,
        "keywords": ["object tracking", "video", "psychophysics", "benchmark"],
        "rai:dataCollection": "Drawn by a seeded program. The labels follow from the dots' paths.",
        "rai:personalSensitiveInformation": "None: no person took part in making the videos or their labels.",
        "rai:dataLimitations": "One-pixel dots on black. A score says nothing about natural video.",
        "distribution": [
            {
                "@type": "cr:FileObject",
                "@id": INDEX,
                "description": "A row for each video. Its checksum covers the pixels too, through their ids.",
                "contentUrl": INDEX,
                "encodingFormat": "text/csv",
                "sha256": index_checksum,
            },
            {
                "@type": "cr:FileSet",
                "@id": "track-files",
                "description": "A PathTracker dataset for each track.",
                "encodingFormat": "application/x-hdf5",
                "includes": "*.h5",
            },
        ],
        "recordSet": [_videos(), _tracks(suite)],
    }


def _field(record_set: str, name: str, kind: str, description: str) -> dict[str, Any]:
    names = {"@id": f"{record_set}/{name}", "name": name}
    return {"@type": "cr:Field", **names, "description": description, "dataType": f"sc:{kind}"}


def _videos() -> dict[str, Any]:
    fields = [
        _field("videos", name, *about)
        | {"source": {"fileObject": {"@id": INDEX}, "extract": {"column": name}}}
        for name, about in _FIELDS.items()
    ]
    return {"@type": "cr:RecordSet", "@id": "videos", "key": {"@id": "videos/stimulus"}, "field": fields}


def _tracks(suite: Suite) -> dict[str, Any]:
    fields = [
        _field("tracks", "name", "Text", "The track."),
        _field("tracks", "checksum", "Text", "XXH3-64 of the whole track's ids and labels, in order."),
    ]
    rows = [{"tracks/name": name, "tracks/checksum": own} for name, own in CHECKSUMS[suite.name].items()]
    return {
        "@type": "cr:RecordSet",
        "@id": "tracks",
        "key": {"@id": "tracks/name"},
        "field": fields,
        "data": rows,
    }
