"""A grammar of graphics for reinforcement-learning runs."""

import gc

import lazy_loader

# The public names stand in __init__.pyi. Each is imported on first use, so that
# reading a log never loads a plotting library.
_load, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)


def __getattr__(name: str) -> object:
    # Imports make many objects and little garbage, so collecting then only costs time.
    was_collecting = gc.isenabled()
    gc.disable()
    try:
        return globals().setdefault(name, _load(name))
    finally:
        if was_collecting:
            gc.enable()
