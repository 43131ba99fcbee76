"""Readers: files and Python objects to batches of sentences."""
