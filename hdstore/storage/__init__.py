"""The store's directory: the SQLite catalog, transactions, mapped files and cache files.

This package knows nothing about trees or vectors.
"""
