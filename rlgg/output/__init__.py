"""From plots to files, reports and lists of problems."""
