from .protocol import Footage as Footage
from .protocol import Tracker as Tracker
