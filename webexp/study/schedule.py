"""What follows from the settings alone: the order of a session, its length, and the device that it needs."""

from statistics import mean
from typing import Any

from webexp.study.config import Config, Group
from webexp.study.messages import Device
from webexp.study.stimuli import Stimuli

MIN_WINDOW = 440  # CSS pixels each way: the video, the question and the keys
FEEDBACK_MS, PATH_MS = 1200, 2500  # without and with the target's path

# Allowances for the expected duration, in seconds.
READING, RESPONSE, CONFIDENCE, REST, QUESTION = 45, 0.6, 1, 5, 10


class Schedule:
    """Trials have positions: every round of practice first, then the test. Passing skips the spare rounds."""

    def __init__(self, config: Config) -> None:
        self.config = config
        self.first_test = config.practice.trials * config.practice.rounds
        self.test_length = config.test.trials + config.catch.trials
        self.end = self.first_test + self.test_length

    def ends_practice_round(self, answered: int) -> bool:
        return answered <= self.first_test and answered % self.config.practice.trials == 0

    def describe(self, position: int) -> dict[str, Any]:
        """A trial as the browser knows it, with the screen before it. Catch trials pass as tests."""
        if position < self.first_test:
            phase, total = "practice", self.config.practice.trials
            done = position % total
            before = None if done else "practice_again"
        else:
            phase, total = "test", self.test_length
            done, every = position - self.first_test, self.config.test.rest_every
            before = "test" if done == 0 else "rest" if every and done % every == 0 else None
        before = "instructions" if position == 0 else before
        return {"position": position, "phase": phase, "done": done, "total": total, "before": before}

    def minutes(self, frames: float) -> float:
        """The expected length of a session with one round of practice."""
        config, playback, practice = self.config, self.config.playback, self.config.practice.trials
        trial = (playback.blank_ms + playback.first_frame_ms) / 1000 + frames / playback.frame_rate + RESPONSE
        if config.response.confidence_levels:
            trial += CONFIDENCE
        rests = (self.test_length - 1) // config.test.rest_every if config.test.rest_every else 0
        waits = practice * feedback_ms(config) / 1000 + rests * REST + len(config.questions) * QUESTION
        return (READING + (practice + self.test_length) * trial + waits) / 60


def expected_minutes(stimuli: Stimuli, group: Group) -> int:
    frames = mean(stimuli.datasets[file].frames for file in group.test)
    return max(1, round(Schedule(stimuli.study.config).minutes(frames)))


def feedback_ms(config: Config) -> int:
    return PATH_MS if config.practice.show_path else FEEDBACK_MS


def min_refresh_hz(config: Config) -> float:
    """Below this a display cannot show every frame. The margin is for measuring, and for 59.94 Hz."""
    return 0.95 * config.playback.frame_rate


def why_unsuitable(config: Config, device: Device) -> str | None:
    """The keyboard comes last: whoever gives up at a small window has often not tried the keys."""
    if min(device.window_width, device.window_height) < MIN_WINDOW:
        return "window" if device.screen_fits else "screen"
    if device.refresh_hz < min_refresh_hz(config):
        return "display"
    return None if device.keyboard else "keyboard"
