"""Observers that do not track. What they score is the floor under every model's score."""

from baselines.shortcuts.auditing import audit, summarize
from baselines.shortcuts.trees import SHORTCUTS

__all__ = ["SHORTCUTS", "audit", "summarize"]
