from .checkup import validation_labels

__all__ = ["validation_labels"]
