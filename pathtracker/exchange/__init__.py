"""Videos in other people's formats: the authors' .npy folders and TFRecord shards, GIF and MP4."""

from pathtracker.exchange.exporter import export_videos
from pathtracker.exchange.importer import import_videos

__all__ = ["export_videos", "import_videos"]
