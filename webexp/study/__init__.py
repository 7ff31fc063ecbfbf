"""Defining a study: its settings, texts and stimuli, who sees what, and the database that records it."""
