"""Observers that do not track. What they score is the floor under every model's score."""

import lazy_loader

# The names are in __init__.pyi. Each loads on first use, as numba and scikit-learn take a while.
__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
