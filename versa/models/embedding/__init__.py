"""Encoders of audio, images and text into embeddings."""
