"""The designs."""
