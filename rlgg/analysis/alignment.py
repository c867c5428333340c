"""Moved."""

from .trace import values_at

__all__ = ["values_at"]
