"""Readers of the files that --text and --hyp take."""
