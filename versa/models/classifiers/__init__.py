"""Classifiers of sounds and of sentence pairs."""
