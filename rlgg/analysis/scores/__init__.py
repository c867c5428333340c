"""Benchmark scores: one for each run, and their statistics across tasks."""
