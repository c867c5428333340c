"""The tidy frame: building it from memory, checking it and selecting from it."""
