"""The two sizes of MO3TR, as plain numbers that a run can store."""

from dataclasses import dataclass

HISTORY = 30  # slots in a track's history, and so the missed frames that end it
THRESHOLD = 0.5  # the probability at which a track starts or continues


@dataclass(frozen=True)
class Architecture:
    """Everything needed to rebuild a network. The defaults are the paper's."""

    backbone: str = "resnet50"
    image_size: int = 800  # frames are scaled until their shorter side has this many pixels
    width: int = 256
    heads: int = 8
    feedforward: int = 2048
    encoder_layers: int = 6
    decoder_layers: int = 6
    temporal_layers: int = 3
    temporal_feedforward: int = 512
    dropout: float = 0.1
    queries: int = 100
    classes: int = 92  # COCO's, so that DETR's head loads whole; class 1, "person", is the object
    piq: bool = False  # predict the initiation queries from the image (section IV-B)
    anchored: bool = False  # give each query a reference box, and work relative to it
    object_size: float = 64.0  # a typical object's side after scaling, in pixels


SIZES = {
    "paper": Architecture(),
    "small": Architecture(
        backbone="patches",
        image_size=64,
        width=64,
        heads=4,
        feedforward=128,
        encoder_layers=1,
        decoder_layers=2,
        temporal_layers=2,
        temporal_feedforward=128,
        dropout=0.0,
        queries=16,
        classes=2,
        piq=True,
        anchored=True,
        object_size=8.0,
    ),
}
