"""Moved."""

from .base import Overall, overall_of

__all__ = ["Overall", "overall_of"]
