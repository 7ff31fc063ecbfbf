"""OpenCV, or a message that says how to install it."""

from importlib.metadata import distributions

from pathtracker.support.errors import UserError

INSTALL = "pip install 'pathtracker[sot]'"
# OpenCV's four wheels install the same files, and the one installed last wins.
REPAIR = "pip install --force-reinstall --no-deps opencv-contrib-python-headless"

try:
    import cv2
except ImportError as error:
    # The wheel that comes with trackeval needs a desktop's libraries, and pip sees nothing amiss.
    remedy = REPAIR if any(distributions(name="opencv-contrib-python-headless")) else INSTALL
    raise UserError(f"This needs OpenCV, which did not load ({error}). Run: {remedy}") from error

__all__ = ["INSTALL", "REPAIR", "cv2"]
