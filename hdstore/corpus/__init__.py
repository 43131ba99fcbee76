"""The corpus layer: sentence blocks, sources, documents, token columns, postings and grammatical relations."""
