"""Detectors of emphasised words: the built-in one, and EmphaClass."""
