"""What a run stores, and which videos it saw."""
