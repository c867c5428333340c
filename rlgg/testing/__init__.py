"""Visual regression tests for your own figures."""

from .plugin import figure_test

__all__ = ["figure_test"]
