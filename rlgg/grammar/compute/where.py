"""Moved."""

from .statistic import Where, by_panel

__all__ = ["Where", "by_panel"]
