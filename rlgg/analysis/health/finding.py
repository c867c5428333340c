from .wording import number

__all__ = ["number"]
