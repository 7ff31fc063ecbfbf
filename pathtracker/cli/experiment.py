"""`pathtracker experiment`: from a new study to its exported answers."""

from collections.abc import Mapping
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from pathtracker.cli.common import (
    Appearance,
    Encounters,
    Occluders,
    Overwrite,
    Targets,
    print_table,
    progress,
    suggest,
)
from pathtracker.stimuli.designs import design_names

if TYPE_CHECKING:
    from webexp.results.status import Table

app = typer.Typer(no_args_is_help=True, help="Collect people's answers in a browser.")

Folder = Annotated[Path, typer.Argument(metavar="STUDY", help="The study's folder.")]


def _print_facts(facts: Mapping[str, str]) -> None:
    width = max(map(len, facts)) + 1
    print("\n".join(f"{name + ':':<{width}} {value}" for name, value in facts.items()), flush=True)


def _print_titled(table: "Table") -> None:
    print(f"\n{table.title}")
    print_table(table.header, table.rows)


@app.command()
def init(
    study: Folder,
    preset: Annotated[str, typer.Option(help="paper, agreement, threshold or pilot.")] = "agreement",
    people: Annotated[int | None, typer.Option(help="People in all.")] = None,
    trials: Annotated[int | None, typer.Option(help="Test trials for each person.")] = None,
    viewers: Annotated[str | None, typer.Option(help='Viewers per video: a number, or "all".')] = None,
    design: Annotated[str | None, typer.Option(help=f"{', '.join(design_names())}.")] = None,
    distractors: Annotated[list[int] | None, typer.Option(help="Repeat it to vary within people.")] = None,
    frames: Annotated[list[int] | None, typer.Option(help="Repeat it to vary between people.")] = None,
    speed: Annotated[
        list[float] | None, typer.Option(help="Repeat it, or any of the next four, to vary within people.")
    ] = None,
    encounters: Encounters = None,
    targets: Targets = None,
    occluders: Occluders = None,
    appearance: Appearance = None,
    mix_frames: Annotated[bool, typer.Option("--mix-frames", help="Vary --frames within people.")] = False,
    staircase: Annotated[
        str | None, typer.Option(help="speed or encounters: answers choose among its values.")
    ] = None,
    language: Annotated[str, typer.Option(help="en, or the model-translated de, fr or es.")] = "en",
    keys: Annotated[
        tuple[str, str] | None,
        typer.Option(metavar="NO YES", help="By their place on a US keyboard.", show_default="left right"),
    ] = None,
    counterbalance: Annotated[
        bool, typer.Option("--counterbalance", help="Swap the keys for half of the people.")
    ] = False,
    confidence: Annotated[int, typer.Option(help="Ask after each answer, on 2 to 9 levels.")] = 0,
    data: Annotated[list[Path] | None, typer.Option(help="Your own test videos; may be repeated.")] = None,
    recruiter: Annotated[str, typer.Option(help="lab, prolific, sona or generic.")] = "lab",
    seed: Annotated[int | None, typer.Option(help="Drawn at random if not given.")] = None,
    overwrite: Overwrite = False,
) -> None:
    """Make a study: its settings, its texts and its stimuli. Options replace the preset's values."""
    from contextlib import closing

    from webexp.server.check import describe_groups
    from webexp.study.create import init_study
    from webexp.study.stimuli import Stimuli

    again = (study / "study.toml").exists()
    with progress("Making videos") as advance:
        made = init_study(
            study,
            preset,
            seed=seed,
            people=people,
            trials=trials,
            viewers=int(viewers) if viewers and viewers.isdecimal() else viewers,
            design=design,
            distractors=distractors,
            frames=frames,
            speed=speed,
            encounters=encounters,
            targets=targets,
            occluders=occluders,
            appearance=appearance,
            mix_frames=mix_frames,
            staircase=staircase,
            language=language,
            keys=keys,
            counterbalance=counterbalance,
            confidence=confidence,
            data=data or (),
            recruiter=recruiter,
            overwrite=overwrite,
            advance=advance,
        )
    with closing(Stimuli(made)) as stimuli:
        groups = describe_groups(stimuli)
        tested = [stimuli.datasets[file].settings for group in made.config.groups for file in group.test]
    print_table(groups.header, groups.rows)
    for leak in dict.fromkeys(settings.leak for settings in tested if settings and settings.leak):
        print(f"Note: {leak}")
    print(f"\nWrote {study / 'study.toml'}, {study / 'texts'} and {study / 'stimuli'}. Edit the first two.")
    if made.config.language != "en":
        print("The texts are model-translated. Have a native speaker read them before you recruit.")
    if again:
        print("Texts that you edited are kept, and so are the earlier settings, as study.toml.N.old.")
    suggest("experiment", "check", study)


@app.command()
def check(study: Folder) -> None:
    """Validate a study, and print its links, its codes and its expected duration."""
    from webexp.server.check import check_study

    checked = check_study(study)
    print_table(checked.groups.header, checked.groups.rows)
    print()
    _print_facts(checked.facts)
    verdict = "is valid" if checked.is_ready else "can be previewed, but admits nobody yet"
    print("", *(f"Note: {note}" for note in checked.notes), f"{study} {verdict}.", sep="\n")
    suggest("experiment", "serve", study)


@app.command()
def serve(
    study: Folder,
    host: Annotated[str, typer.Option(help="The address to listen on.")] = "127.0.0.1",
    port: Annotated[int, typer.Option(min=0, max=65535, help="0 picks a free one.")] = 8000,
) -> None:
    """Serve a study until Ctrl-C. Stopping and starting again loses nothing."""
    from webexp.server import serving
    from webexp.server.check import links
    from webexp.study.folder import Study
    from webexp.study.recruiters import base_url, is_ready

    loaded = Study.load(study)

    def announce(address: str) -> None:
        print(f"Serving {study} at {address} (Ctrl-C stops it)")
        _print_facts(links(loaded, base_url(loaded.config.recruitment, address)))
        if not is_ready(loaded.config.recruitment):
            print("Only the preview opens until recruitment.return_url is set.", flush=True)

    serving.serve(study, host, port, announce)
    print(f"Stopped. Answers are in {loaded.database('people')}.")
    suggest("experiment", "export", study)


@app.command()
def simulate(
    study: Folder,
    people: Annotated[int, typer.Option(help="How many to add.")] = 20,
    threshold: Annotated[
        float | None,
        typer.Option(help="In a staircase, where they are 75% correct.", show_default="the middle level"),
    ] = None,
    overwrite: Annotated[bool, typer.Option("--overwrite", help="Replace earlier simulated ones.")] = False,
) -> None:
    """Pilot a study with simulated participants, who are kept apart from people."""
    from webexp.server import simulation
    from webexp.server.simulated_minds import known_threshold
    from webexp.study.folder import Study

    with progress("Simulating") as advance:
        total = simulation.simulate(study, people, threshold=threshold, overwrite=overwrite, advance=advance)
    print(f"Added {people} simulated participants to {study}; it now has {total}. They take nobody's place.")
    staircase = Study.load(study).config.staircase
    if staircase.factor:
        print(f"Their true threshold is at {staircase.factor} {known_threshold(staircase, threshold):g}.")
    suggest("experiment", "export", study)


@app.command()
def status(
    study: Folder,
    people: Annotated[
        bool, typer.Option("--people", help="List every participant, and who was turned away.")
    ] = False,
    simulated: Annotated[bool, typer.Option("--simulated", help="Show the simulated participants.")] = False,
) -> None:
    """Show progress, accuracy, timing quality and flags."""
    from webexp.results.records import has_answers
    from webexp.results.status import study_status
    from webexp.study.folder import Study

    loaded = Study.load(study)
    now = study_status(loaded, "simulated" if simulated else "people")
    who = "simulated participants" if simulated else f"of {now.quota} people"
    print(f"Finished: {now.finished} {who}. Under way: {now.active}. Answers stored: {now.answers:,}.")
    for table in now.tables:
        _print_titled(table)
    if people:
        _print_titled(now.people)
    if people and now.turned_away.rows:
        _print_titled(now.turned_away)
    for note in now.notes:
        print(f"\nNote: {note}")
    if not simulated and has_answers(loaded, "simulated"):
        print("\nSimulated participants are not counted here; --simulated shows them.")


@app.command()
def export(
    study: Folder,
    out: Annotated[Path | None, typer.Option(help="A folder; STUDY/export by default.")] = None,
    overwrite: Overwrite = False,
) -> None:
    """Write the trial table, the participant table and the recruiter's ids. Works while the study runs."""
    from webexp.results.export import export_study

    paths = export_study(study, out, overwrite=overwrite)
    for path in paths:
        if "recruiter" in path.name:
            print(f"Wrote {path} (identifies people: use it for payment, and never share it)")
        elif "private" in path.name:
            print(f"Wrote {path} (what people wrote may identify them: read it before you share it)")
        else:
            print(f"Wrote {path}")
    suggest("analyze", paths[0], "--out", study / "report")


@app.command("add-videos")
def add_videos(
    study: Folder, people: Annotated[int, typer.Option(help="For how many more in each group.")]
) -> None:
    """Make more test videos, for a study that shows each once. Works while the study runs."""
    from webexp.study import growing

    with progress("Making videos") as advance:
        lengths = growing.add_videos(study, people, advance)
    for path, length in lengths.items():
        print(f"Wrote {path}, now of {length:,} videos")
    print("Restart the server to use them, and evaluate your models again.")
    suggest("experiment", "check", study)


@app.command()
def erase(
    study: Folder, person: Annotated[str, typer.Argument(help="A recruiter's id, or an observer.")]
) -> None:
    """Erase a person who withdraws, for good, from the database, its backups and its export."""
    from webexp.results import erasing

    erased = erasing.erase(study, person)
    what = f"{erased.observer} and their {erased.answers} answers" if erased.answers else erased.observer
    print(
        f"Erased {what}. These held them:" if erased.files else f"Erased {what}.", *erased.files, sep="\n  "
    )
    if erased.still_in:
        print(
            "These files of yours still hold them. Delete them, or make them again:",
            *erased.still_in,
            sep="\n  ",
        )
    print("Copies and reports outside the study's folder are yours to replace.")


@app.command()
def backup(
    study: Folder, keep: Annotated[int, typer.Option(min=1, help="How many copies to keep.")] = 48
) -> None:
    """Copy people's answers to a dated file. Works while the study runs."""
    from webexp.results.backups import back_up

    print(f"Wrote {back_up(study, keep)}. Copy it to another machine.")


@app.command()
def hosting(
    study: Folder,
    port: Annotated[int, typer.Option(min=1, max=65535, help="The local port behind the proxy.")] = 8000,
    overwrite: Overwrite = False,
) -> None:
    """Write the service, HTTPS proxy, backup and package list that run a study on a rented server."""
    from webexp.hosting.server_files import install_commands, write_recipe

    folder = write_recipe(study, port=port, overwrite=overwrite)
    print(f"Wrote {folder}. To install it, run on the server:", *install_commands(folder), sep="\n  ")
