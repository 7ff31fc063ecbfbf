from .running import BenchmarkResults as BenchmarkResults
from .running import run_benchmark as run_benchmark
