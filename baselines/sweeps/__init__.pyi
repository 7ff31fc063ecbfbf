from .hours import estimate as estimate
from .plan import read_sweep as read_sweep
from .results import collect as collect
from .running import run_sweep as run_sweep
