"""Scores, baselines and timings."""
