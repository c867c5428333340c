"""A grammar of graphics for reinforcement-learning runs."""

import lazy_loader

# The public names stand in __init__.pyi. Each is imported on first use, so that
# reading a log never loads a plotting library.
__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
