"""Predictors of listeners' opinion scores."""
