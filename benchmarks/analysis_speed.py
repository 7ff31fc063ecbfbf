"""Time `pathtracker analyze`, report included, and the κ bootstrap against a loop over statsmodels."""

import argparse
import os
import subprocess
import sys
import tempfile
import time
from concurrent.futures import ProcessPoolExecutor
from itertools import combinations
from pathlib import Path

import numpy as np
import pandas as pd
from statsmodels.stats.inter_rater import cohens_kappa

from analysis.stats.kappa import resample_pairs
from analysis.stats.simulation import Population, simulate_trials
from analysis.stats.uncertainty import draw_counts
from pathtracker.cli.common import print_table
from pathtracker.formats.trials import write_trials

CONDITIONS = [f"original-{dots}d-{frames}f" for frames in (32, 64) for dots in (1, 15, 26)]
# People, videos in each of six conditions, viewers per video, models.
STUDIES = {
    "180 people, 20 models, 432 shared videos": (180, 72, 180, 20),
    "180 people, 20 models, 72 own videos each": (180, 2160, 1, 20),
    "a million rows: 180 people, 20 models": (180, 834, 180, 20),
}
MORE_STUDIES = {
    "a million rows: 2,000 people, 20 models": (2000, 83, 2000, 20),
    "a million rows: 7,000 people with own videos, 1 model": (7000, 84_000, 1, 1),
    "a million rows: 5 people, 195 models": (5, 834, 5, 195),
}


def write_study(path: Path, people: int, videos: int, viewers: int, models: int) -> int:
    rng = np.random.default_rng(0)
    populations = [Population(rng.uniform(0.6, 0.95), rng.uniform(0, 0.6), 0) for _ in range(models)]
    table = simulate_trials(rng, people, videos, viewers, models=populations, conditions=CONDITIONS)
    video = pd.factorize(table["stimulus"])[0]
    settings = pd.Series(CONDITIONS, CONDITIONS).str.extract(
        r"(?P<design>\w+)-(?P<distractors>\d+)d-(?P<frames>\d+)"
    )
    table = table.join(settings, on="condition").assign(
        crossings=rng.poisson(0.7, video.max() + 1)[video],
        rt_ms=np.where(table["kind"] == "model", np.nan, rng.lognormal(6.5, 0.4, len(table)).round(1)),
    )
    ratings = pd.Series(rng.integers(1, 5, len(table))).where(table["kind"] != "model")
    write_trials(table.assign(confidence=ratings, confidence_levels=4), path)
    return len(table)


def time_command(size: tuple[int, int, int, int]) -> list[str]:
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "trials.csv")
        # In its own process, or this one's memory would count as the command's.
        with ProcessPoolExecutor(1) as pool:
            rows = pool.submit(write_study, path, *size).result()
        start = time.perf_counter()
        command = [sys.executable, "-m", "pathtracker", "analyze", str(path), "--out", f"{folder}/report"]
        process = subprocess.Popen(command, stdout=subprocess.DEVNULL)
        _, status, usage = os.wait4(process.pid, 0)
        seconds = time.perf_counter() - start
    if status:
        sys.exit("analyze failed")
    megabytes = usage.ru_maxrss / (2**20 if sys.platform == "darwin" else 2**10)
    return [f"{rows:,}", f"{seconds:.1f}", f"{usage.ru_utime + usage.ru_stime:.1f}", f"{megabytes:,.0f}"]


def bootstrap_ratio(people: int = 30, videos: int = 160, resamples: int = 2000, looped: int = 10) -> None:
    """The loop does a few resamples and is scaled up; its values must equal ours."""
    rng = np.random.default_rng(0)
    wrong = (rng.random((people, videos)) < rng.beta(1, 5, videos)).astype(np.float32)
    by_people, by_videos = draw_counts(rng, people, resamples), draw_counts(rng, videos, resamples)
    start = time.process_time()
    ours = resample_pairs(np.ones_like(wrong), wrong, *np.triu_indices(people, 1), by_people, by_videos)[2]
    fast, start = time.process_time() - start, time.process_time()
    for b in range(looped):
        persons, columns = (np.repeat(np.arange(len(w)), w[:, b].astype(int)) for w in (by_people, by_videos))
        drawn = wrong[:, columns].astype(int)
        tables = (
            np.bincount(2 * drawn[i] + drawn[j], minlength=4) for i, j in combinations(persons, 2) if i != j
        )
        mean = np.mean([cohens_kappa(table.reshape(2, 2), return_results=False) for table in tables])
        np.testing.assert_allclose(ours[b], mean, atol=1e-5)
    slow = (time.process_time() - start) * resamples / looped
    print(f"κ bootstrap, {people} people × {videos} videos × {resamples} resamples, in CPU seconds:")
    print(f"  {fast:.3f} against {slow:.1f} for statsmodels, pair by pair: {slow / fast:,.0f}× faster\n")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--more", action="store_true", help="also other shapes of a million rows")
    studies = STUDIES | (MORE_STUDIES if parser.parse_args().more else {})
    bootstrap_ratio()
    rows = [[name, *time_command(size)] for name, size in studies.items()]
    print_table(["analyze", "rows", "seconds", "CPU seconds", "peak MB"], rows)


if __name__ == "__main__":
    main()
