from .wandb import is_chart as claims
from .wandb import read_chart as read

__all__ = ["claims", "read"]
