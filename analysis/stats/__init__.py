"""The statistics and their intervals. `results.analyze` runs them all."""
