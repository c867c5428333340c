from .layer import Estimates

__all__ = ["Estimates"]
