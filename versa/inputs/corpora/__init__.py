"""A reader for each format of manifest or corpus."""
