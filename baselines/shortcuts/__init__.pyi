from .auditing import audit as audit
from .auditing import summarize as summarize
from .registry import SHORTCUTS as SHORTCUTS
