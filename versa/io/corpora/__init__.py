"""A reader for each format in which users list their items."""
