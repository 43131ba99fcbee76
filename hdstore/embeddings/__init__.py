"""Dense word and sentence vectors: the thesaurus's training, storage, search and export (docs/thesaurus.md)."""
