"""Moved to `records` and `runs`."""

from ..runs import conform, is_tidy
from .records import frame_table, is_frame

__all__ = ["conform", "frame_table", "is_frame", "is_tidy"]
