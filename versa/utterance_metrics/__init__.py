"""Metrics that score each clip separately, unlike those that score a whole set at once."""
