"""From a sweep's `[slurm]` table to submitit's parameters."""

import math
import re
from typing import Any

from pathtracker.support.errors import UserError

DEFAULTS = {"job_name": "pathtracker", "time": 24 * 60, "gpus_per_node": 1, "cpus_per_task": 8, "mem": "32G"}
_OTHER_WAYS = {
    "gpus_per_node": ("gres", "gpus", "gpus_per_task", "gpus_per_socket", "num_gpus"),
    "cpus_per_task": ("cpus_per_gpu",),
    "mem": ("mem_per_cpu", "mem_per_gpu"),
}
"""Other ways to ask for the same thing. sbatch refuses a job that uses two."""


def parameters_from(table: dict[str, Any]) -> dict[str, Any]:
    """The table, with the defaults that do not clash with it, and its time in minutes."""
    parameters = dict(table)
    additional = parameters.get("additional_parameters", {})
    if not isinstance(additional, dict):
        raise UserError("[slurm]: additional_parameters must be a table.")
    given = {name.replace("-", "_") for name in [*parameters, *additional]}
    for name, value in DEFAULTS.items():
        if not given & {name, *_OTHER_WAYS.get(name, ())}:
            parameters[name] = value
    if not parameters.get("gpus_per_node"):
        parameters.pop("gpus_per_node", None)
    # submitit computes with the time when it queues a job again.
    parameters["time"] = _minutes(additional.get("time", parameters.get("time")))
    return parameters


def _minutes(time: object) -> int:
    """Any of SLURM's forms: M, M:S, H:M:S, D-H, D-H:M and D-H:M:S."""
    form = re.fullmatch(r"(?:(\d+)-)?(\d+(?::\d+){0,2})(?:\.0)?", str(time).strip())
    total = 0
    if form:
        days, parts = form[1], [int(part) for part in form[2].split(":")]
        if days is None and len(parts) < 3:
            parts.insert(0, 0)
        hours, minutes, seconds = [*parts, 0, 0][:3]
        total = 60 * (24 * int(days or 0) + hours) + minutes + math.ceil(seconds / 60)
    if not total:
        raise UserError(
            f'[slurm]: time is {time!r}. Give minutes above 0, or a time like "12:00:00" or "2-00".'
        )
    return total
