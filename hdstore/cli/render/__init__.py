"""Formats results as lines of text. `cells`, `table` and `summary` are shared; the other modules each serve a topic."""
