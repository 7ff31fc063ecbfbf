"""The zips that the servers of GOT-10k and TrackingNet take."""

import zipfile
from pathlib import Path

from baselines.sot.clips import Clip
from baselines.sot.results_folder import boxes_file, times_file
from pathtracker.support.errors import UserError
from pathtracker.support.files import written_aside

SERVERS = {"got10k": 180, "trackingnet": 511}
"""With the number of sequences in each one's test set."""


def server_for(clips: list[Clip], asked: str | None) -> str | None:
    """The server that was asked for, or else the one whose test set this is."""
    if asked is not None:
        if (server := asked.lower().replace("-", "")) not in SERVERS:
            raise UserError(f"--zip must be {' or '.join(SERVERS)}, not {asked!r}.")
        return server
    sequences = [clip.sequence for clip in clips]
    tests = {s.benchmark if s is not None and s.is_withheld else None for s in sequences}
    return next((server for server in SERVERS if tests == {server}), None)


def write_submission(server: str, folder: Path, names: list[str], path: Path) -> None:
    """Pack the results that `folder` holds for the sequences `names`."""
    with written_aside(path) as partial, zipfile.ZipFile(partial, "w", zipfile.ZIP_DEFLATED) as archive:
        for name in names:
            if server == "got10k":
                archive.write(folder / boxes_file(name), f"{name}/{name}_001.txt")
                archive.write(folder / times_file(name), f"{name}/{name}_time.txt")
            else:
                archive.write(folder / boxes_file(name), f"{name}.txt")
