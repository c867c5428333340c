from .mlflow import is_store as claims
from .mlflow import read_store as read

__all__ = ["claims", "read"]
