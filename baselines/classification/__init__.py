"""The PathTracker task: its data, its two recipes, and users' networks."""
