"""Checks that tell a failing run from a healthy one, a curve at a time."""
