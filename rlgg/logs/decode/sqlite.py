"""Moved to `files`."""

from ..files import columns_of, is_database, open_database

__all__ = ["columns_of", "is_database", "open_database"]
