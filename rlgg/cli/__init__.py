"""The rlgg command."""
