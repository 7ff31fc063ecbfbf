"""Scoring runs, trackers and users' networks on datasets."""
