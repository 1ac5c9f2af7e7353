"""A remote model that answers questions about a clip."""
