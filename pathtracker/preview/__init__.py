"""Pictures of a dataset: an animated GIF or MP4, or a PNG with the paths drawn."""

from pathtracker.preview.clips import Insight
from pathtracker.preview.write import write_preview

__all__ = ["Insight", "write_preview"]
