"""Pure functions of numbers, with no knowledge of files or plots."""
