"""Measures variants of the model: how often cleanup finds a stored context, or the answer of an analogy."""
