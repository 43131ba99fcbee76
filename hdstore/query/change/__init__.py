"""Differences in the use of words: between two subcorpora, and over time."""
