"""Fitting titles, legends and labels to a drawn figure."""
