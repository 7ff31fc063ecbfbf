"""What every package needs: safe writing, checks of values, workers, progress and TOML."""
