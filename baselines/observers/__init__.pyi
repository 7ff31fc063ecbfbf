from .protocol import CannotAnswer as CannotAnswer
from .protocol import Observer as Observer
from .protocol import Shown as Shown
from .registry import find_observer as find_observer
from .vlm.observer import VideoLanguageModel as VideoLanguageModel
