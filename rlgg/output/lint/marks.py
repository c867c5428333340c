"""Moved."""

from .drawing import DrawnMark, Paint, marks_of

__all__ = ["DrawnMark", "Paint", "marks_of"]
