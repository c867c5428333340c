"""Moved to `runs`."""

from .runs import in_order, kept_apart, renamed, stack

__all__ = ["in_order", "kept_apart", "renamed", "stack"]
