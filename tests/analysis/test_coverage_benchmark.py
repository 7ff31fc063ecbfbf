"""The benchmark behind docs/statistics.md builds its tables itself, so it can fall behind the analysis."""

from pathlib import Path


def test_the_coverage_benchmark_runs(monkeypatch):
    monkeypatch.syspath_prepend(Path(__file__).parents[2] / "benchmarks")
    from interval_coverage import LAYOUTS, simulate

    table = simulate(LAYOUTS["pilot"], "normal", 0.85, studies=10, seed=0)
    people = table[table.observer == "people"].set_index("statistic")
    assert (people.loc[["accuracy", "error_consistency"], "coverage"] >= 80).all()


def test_it_skips_presets_with_a_staircase(monkeypatch):
    monkeypatch.syspath_prepend(Path(__file__).parents[2] / "benchmarks")
    from interval_coverage import LAYOUTS

    assert "threshold" not in LAYOUTS and {"paper", "agreement", "pilot"} <= set(LAYOUTS)
