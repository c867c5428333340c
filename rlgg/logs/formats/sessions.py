"""Moved to `frame.infer.restarts`."""

from ...frame.infer.restarts import order_by_clock

__all__ = ["order_by_clock"]
