"""What the report calls each test."""

from typing import NamedTuple

from analysis.stats import effects


class Words(NamedTuple):
    title: str
    change_per: str = ""
    """As in "accuracy fell by 3 points ..."."""
    cause: str = ""
    """As in "accuracy showed no reliable change with ..."."""


EFFECT_WORDS = {
    effects.ABOVE_CHANCE: Words("Above chance"),
    effects.DISTRACTORS: Words(
        "Per ten more distractors", "per ten more distractors", "the number of distractors"
    ),
    effects.LENGTH: Words("Longer videos", "in the longer videos", "the length of the videos"),
    effects.SPEED: Words("Faster videos", "in the faster videos", "speed"),
    effects.CROSSINGS: Words("Per crossing", "per crossing", "crossings"),
    effects.ENCOUNTERS: Words("Per encounter", "per encounter", "encounters"),
    effects.TARGETS: Words("More targets", "with more targets", "the number of targets"),
    effects.OCCLUDERS: Words("More occluders", "with more occluders", "the number of occluders"),
    effects.APPEARANCE: Words("More telling colours", "with the more telling colours", "the dots' colours"),
}
