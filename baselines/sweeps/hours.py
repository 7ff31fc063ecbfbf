"""How long a sweep's remaining training will take, from timing each network on this device."""

import time
from dataclasses import dataclass
from functools import cache

import torch

from baselines.classification.networks import build_network
from baselines.classification.options import Options, is_user_model
from baselines.classification.speed import bfloat16_pays, videos_that_fit
from baselines.classification.training import choose
from baselines.classification.user_models import sample_input
from baselines.sweeps.jobs import is_done, run_of
from baselines.sweeps.plan import Job, Sweep
from baselines.training.devices import choose_device
from pathtracker.support.progress import Advance, no_progress

VALIDATION_ALLOWANCE = 1.05
_TIMED = {"cpu": (2, 16), "mps": (16, 32), "cuda": (180, 32)}
"""The most videos and frames to time; the cost grows in step with both."""


@dataclass(frozen=True)
class Estimate:
    """The training that one model has left on one dataset. Early stopping makes it a range."""

    model: str
    data: str
    runs: int
    least_hours: float
    most_hours: float


def estimate(sweep: Sweep, device: str | None = None, advance: Advance = no_progress) -> list[Estimate]:
    """Hours on one device, with nothing written or downloaded."""
    chosen = choose_device(device)
    groups: dict[tuple[str, str], list[tuple[float, float]]] = {}
    for job in sweep.jobs:
        if job.options and not is_done(job):
            groups.setdefault((job.model, job.data.name), []).append(_hours(job, job.options, chosen))
        advance(1 / len(sweep.jobs))
    return [
        Estimate(*key, len(hours), sum(least for least, _ in hours), sum(most for _, most in hours))
        for key, hours in groups.items()
    ]


def _hours(job: Job, options: Options, device: torch.device) -> tuple[float, float]:
    run = run_of(job)
    record = run.record if run else {}
    choices = choose(options, job.data.videos, device)
    size, budget = choices.batch_size, choices.budget
    if budget.minutes:
        hours = max(0.0, budget.minutes / 60 - record.get("seconds", 0) / 3600)
        return hours, hours
    most = budget.steps or 0
    least = min(most, choices.earliest_stop or most)
    # A user's factory may serve one length only.
    timed = job.data.frames if is_user_model(job.model) else min(job.data.frames, _TIMED[device.type][1])
    frame = _seconds_per_frame(job.model, timed, device)
    step = frame * job.data.frames * size * VALIDATION_ALLOWANCE / 3600
    taken = record.get("step", 0)
    return max(0, least - taken) * step, max(0, most - taken) * step


@cache
def _seconds_per_frame(name: str, frames: int, device: torch.device) -> float:
    """A forward and backward pass without compilation, which makes a recurrent network's figure too high."""
    model = build_network(name, frames, device).eval()
    count = _TIMED[device.type][0]
    if device.type != "cpu":
        count = min(count, videos_that_fit(model, frames, device))
    videos = sample_input(count, frames, device)
    mixed = bfloat16_pays(model, device, built_in=not is_user_model(name))
    model.train()
    seconds = []
    for _ in range(2):
        began = time.perf_counter()
        with torch.autocast(device.type, torch.bfloat16, enabled=mixed):
            loss = model(videos).float().sum()
        loss.backward()
        loss.item()  # Waits for the device.
        seconds.append(time.perf_counter() - began)
    return min(seconds) / (count * frames)
