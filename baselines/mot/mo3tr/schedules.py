"""How each size is trained."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Schedule:
    """The defaults are the paper's, or its authors' where the paper is silent."""

    steps: int = 400_000
    lr: float = 1e-4
    backbone_share: float = 0.1  # of the rate
    schedule: str = "steps"  # in each stage, a tenth at 30% and a hundredth at 40%; or "linear"
    detection_share: float = 0.75  # of the budget, for stage 1
    detection_batch_size: int = 32  # frames
    batch_size: int = 4  # clips, in stage 2
    rollout: int = 30  # a clip starts with 1 to this many frames that only build the histories
    future: int = 10  # frames whose losses make one step
    windows: int = 1  # steps taken along one clip, with the tracks carried from each to the next
    drop: float = 0.4  # the chance that an embedding is left out of its history
    false_positives: float = 0.3  # the chance, in each frame, that a background embedding is put in
    shortened: float = 0.0  # the share of clips that keep only 1 to 30 frames of history
    focal_alpha: float = 0.25
    calibrated: bool = False  # a track's score is trained to say whether its box is right
    validate_every: int = 2_000


SCHEDULES = {
    "paper": Schedule(),
    "small": Schedule(
        steps=2_000,
        lr=2e-3,
        backbone_share=1.0,
        schedule="linear",
        detection_share=0.04,
        detection_batch_size=64,
        batch_size=32,
        rollout=0,
        future=3,
        windows=20,
        drop=0.05,
        false_positives=0.1,
        shortened=0.15,
        focal_alpha=0.5,
        calibrated=True,
        validate_every=1_000,
    ),
}
