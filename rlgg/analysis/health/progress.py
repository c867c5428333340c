from .shapes import PARTS

__all__ = ["PARTS"]
