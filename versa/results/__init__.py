"""The result format: typed rows and summaries, and their one writer, reader and merge."""
