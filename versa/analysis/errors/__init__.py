"""Which words a system gets wrong."""
