"""Adding test videos to a study that shows each only once, after drop-outs or a raised quota."""

from pathlib import Path

from pathtracker.formats.dataset import open_dataset
from pathtracker.formats.writer import is_generated, write_dataset
from pathtracker.support.checks import whole_number
from pathtracker.support.errors import UserError
from pathtracker.support.files import PathLike
from pathtracker.support.progress import Advance, no_progress, part_of
from pathtracker.support.staging import staged
from webexp.study.create import MAX_VIDEOS
from webexp.study.folder import Study


def add_videos(folder: PathLike, people: int, advance: Advance = no_progress) -> dict[Path, int]:
    """Lengthen the test files by the videos of `people` more in each group. Returns their new lengths.

    The earlier videos keep their places, so this works while the study runs. Restart the server afterwards.
    """
    study, people = Study.load(folder), whole_number("people", people, 1, 100_000)
    config = study.config
    if config.test.viewers_per_video != 1:
        raise UserError(f"People share the videos of {study.folder}, so they never run out. Raise `people`.")
    added = {
        study.stimuli / file: people * config.test.trials // len(group.test)
        for group in config.groups
        for file in group.test
    }
    if (total := sum(added.values())) > MAX_VIDEOS:
        raise UserError(f"That takes {total:,} videos; a study holds at most {MAX_VIDEOS:,}.")
    lengths = {}
    with staged(study.stimuli) as stage:
        for path, count in added.items():
            with open_dataset(path) as old:
                settings, split, ids = old.settings, str(old.split), old.ids.tolist()
            yours = UserError(
                f"{path} holds your own videos, so no more can be generated. Replace it with a longer file "
                "that begins with the same videos."
            )
            # A dataset's further videos may be in use elsewhere, so only the study's own stream is drawn on.
            if settings is None or split != "study-test" or not is_generated(path):
                raise yours
            lengths[path], longer = len(ids) + count, stage.path / path.name
            write_dataset(longer, settings, lengths[path], split, advance=part_of(advance, count / total))
            with open_dataset(longer) as new:
                if new.ids[: len(ids)].tolist() != ids:
                    raise yours
    return lengths
