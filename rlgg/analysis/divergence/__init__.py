"""Where runs part by more than their noise and their seeds explain.

`docs/divergence.md` gives the method, its measured error rates and its limits.
"""

from rlgg.analysis.divergence.panel import Divergence, find_spans
from rlgg.analysis.divergence.spans import Span

__all__ = ["Divergence", "Span", "find_spans"]
