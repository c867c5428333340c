from .wandb import is_fetched as claims
from .wandb import read_fetched as read

__all__ = ["claims", "read"]
