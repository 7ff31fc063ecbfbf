from .classification.networks import load_run as load_run
from .classification.training import train as train
from .observers.evaluation import evaluate as evaluate
from .runs.folder import read_run as read_run
from .runs.shipped import export_run as export_run
from .shortcuts import audit as audit
from .sweeps import read_sweep as read_sweep
from .sweeps import run_sweep as run_sweep
