from .packing import Rows, RunPoints

__all__ = ["Rows", "RunPoints"]
