"""OpenCV, or a message that says how to install it."""

from pathtracker.support.errors import UserError

INSTALL = "pip install 'pathtracker[sot]'"

try:
    import cv2
except ImportError as error:
    raise UserError(f"This needs OpenCV, which did not load ({error}): {INSTALL}") from error

__all__ = ["INSTALL", "cv2"]
