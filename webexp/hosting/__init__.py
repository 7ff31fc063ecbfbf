"""Keeping a study running on a rented server."""
