"""`pathtracker plan`"""

from contextlib import nullcontext
from itertools import product
from pathlib import Path
from typing import Annotated, Any

import typer

from pathtracker.cli.common import Overwrite, print_table, progress, suggest
from pathtracker.support.progress import part_of


def _assumed(text: str) -> Any:
    return typer.Option(help=text, rich_help_panel="Assumptions")


def command(
    people: Annotated[list[int], typer.Option(help="Participants. Repeat an option to compare sizes.")],
    videos: Annotated[list[int], typer.Option(help="Distinct videos in one condition.")],
    viewers: Annotated[
        list[int] | None, typer.Option(help="People who see each video.", show_default="all")
    ] = None,
    accuracy: Annotated[float, _assumed("People's mean accuracy, 0.5–1.")] = 0.85,
    spread: Annotated[float, _assumed("How much people differ; 0.3 is about ±7 points.")] = 0.3,
    shared: Annotated[
        float, _assumed("Part of people's variance due to the video; 0.55 gives κ ≈ 0.3.")
    ] = 0.55,
    model_accuracy: Annotated[float, _assumed("The model's accuracy, 0.5–1.")] = 0.85,
    model_shared: Annotated[
        float, _assumed("Part of the model's variance that it shares with people.")
    ] = 0.3,
    studies: Annotated[int, typer.Option(help="Studies to simulate for each size.")] = 40,
    seed: Annotated[int, typer.Option(help="The same options and seed give the same answer.")] = 0,
    out: Annotated[Path | None, typer.Option(help="Also write the table to this CSV file.")] = None,
    overwrite: Overwrite = False,
) -> None:
    """Estimate by simulation how precise a study of a given size will be."""
    import pandas as pd

    from analysis.stats.planning import check_size, plan
    from analysis.stats.simulation import Population
    from pathtracker.formats.tables import reserved_table, write_csv
    from pathtracker.support.wording import counted

    population, model = Population(accuracy, shared, spread), Population(model_accuracy, model_shared, 0)
    sizes = [(p, v, k) for p, v in product(people, videos) for k in viewers or [p]]
    for size in sizes:
        check_size(*size)
    claim = reserved_table(out, overwrite, "a plan", ("statistic", "half_width")) if out else nullcontext()
    with claim, progress("Simulating") as advance:
        each = part_of(advance, 1 / len(sizes))
        tables = [
            plan(*size, population=population, model=model, studies=studies, seed=seed, advance=each)
            for size in sizes
        ]
        if out:
            write_csv(pd.concat(tables), out)
    for (p, v, k), table in zip(sizes, tables, strict=True):
        trials = counted(round(v * k / p), "trial")
        size_in_words = (
            f"{counted(p, 'person', 'people')}, {counted(v, 'video')}, {counted(k, 'viewer')} per video"
        )
        print(f"{size_in_words}: {trials} each")
        header = ["Statistic", "Typical value", "95% interval", "9 studies in 10 within"]
        print_table(header, (_cells(row, k) for row in table.itertuples()))
        print()
    simulated = counted(studies, "simulated study", "simulated studies")
    print(f"From {simulated} of one condition, under the assumptions in --help.")
    if out:
        print(f"Wrote {out}.")
    suggest("experiment", "init", "STUDY", "--preset", "agreement")


def _cells(row: Any, viewers: int) -> list[str]:
    if not row.defined:
        return [
            row.statistic,
            "undefined",
            "needs two viewers per video" if viewers == 1 else "too few errors",
            "",
        ]
    scale, digits, unit = (100, 1, "%") if "accuracy" in row.statistic else (1, 3, "")
    value, half, most = (
        f"{scale * x:.{digits}f}{unit}" for x in (row.value, row.half_width, row.half_width_90)
    )
    sometimes = f" (no interval in {1 - row.defined:.0%})" if row.defined < 1 else ""
    return [row.statistic, value, f"±{half}", f"±{most}{sometimes}"]
