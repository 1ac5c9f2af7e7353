"""Analyses of finished results: comparison, correlation, filtering and word errors."""
