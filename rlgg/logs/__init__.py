"""From log files to tidy frames."""
