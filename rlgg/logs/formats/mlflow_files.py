from .mlflow import annotate
from .mlflow import is_metric_file as claims
from .mlflow import join_metric_files as join
from .mlflow import read_metric_file as read

__all__ = ["annotate", "claims", "join", "read"]
