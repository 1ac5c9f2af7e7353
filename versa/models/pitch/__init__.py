"""F0 trackers."""
