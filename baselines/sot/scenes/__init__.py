"""Generated scenes: textured objects on photographs, with look-alikes, occluders and changing appearance."""

import lazy_loader

# The names are in __init__.pyi. Each loads on first use, so that importing the package costs nothing.
__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
