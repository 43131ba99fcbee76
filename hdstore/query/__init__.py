"""Queries: analogies, patterns, sketches, concordances and frequency lists."""
