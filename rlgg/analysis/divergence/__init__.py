"""Where runs part by more than their noise and their seeds explain.

`docs/divergence.md` gives the method, its measured error rates and its limits.
"""

from .panel import Divergence, find_spans
from .spans import Span

__all__ = ["Divergence", "Span", "find_spans"]
