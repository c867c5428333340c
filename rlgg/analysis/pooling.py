"""Moved."""

from .curve import check_pools, one_run_a_seed, warn_if_sorted

__all__ = ["check_pools", "one_run_a_seed", "warn_if_sorted"]
