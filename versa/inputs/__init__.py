"""Turning a user's arrays, batches, lists, tables and corpora into items to score."""
