"""Moved."""

from .compose import legend_of, pages

__all__ = ["legend_of", "pages"]
