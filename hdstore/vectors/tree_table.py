"""Sentences in depth-first order, from which the path between any two tokens follows."""

from __future__ import annotations

from functools import cached_property

import numpy as np

from hdstore.corpus.corpus import Corpus
from hdstore.corpus.lexicon import Lexicon
from hdstore.corpus.ranges import TokenRanges
from hdstore.corpus.tokens import TokenBatch
from hdstore.settings import Settings

# The columns of `TreeTable.nodes`. LCA_DEPTH is the depth of the lowest common ancestor of a row and the row before
# it, and 0 at a sentence's first row. The common ancestor of two rows is at the least LCA_DEPTH between them.
RELATION, DEPTH, LCA_DEPTH = range(3)
NODE_COLUMN_COUNT = 3


class TreeTable:
    """A row for each token of some whole sentences; each sentence's rows are in depth-first order."""

    def __init__(self, batch: TokenBatch, ranges: TokenRanges | None = None) -> None:
        """`ranges` has the token ids of the batch's records; by default they are numbered from 0."""
        records = batch.records
        self.lexicon = batch.lexicon
        indexes = np.arange(len(records), dtype=np.int32)
        order = np.empty_like(indexes)
        self._rows = indexes + (records["rank"] - records["position"])
        order[self._rows] = indexes
        self.records = records.take(order)
        self._ranges = TokenRanges([0], [len(records)]) if ranges is None else ranges

    @classmethod
    def load_sentences(cls, corpus: Corpus, sentence_ids: np.ndarray) -> TreeTable:
        return cls.load_ranges(
            corpus, TokenRanges(sentence_ids, sentence_ids + corpus.get_column("length", sentence_ids))
        )

    @classmethod
    def load_ranges(cls, corpus: Corpus, ranges: TokenRanges) -> TreeTable:
        return cls(TokenBatch(corpus.read_records(ranges), corpus.lexicon), ranges)

    def __len__(self) -> int:
        return len(self.records)

    @cached_property
    def token_ids(self) -> np.ndarray:
        """The int64 token id of each row."""
        token_ids = np.empty(len(self), np.int64)
        token_ids[self._rows] = self._ranges.expand()
        return token_ids

    def find_rows(self, token_ids: np.ndarray) -> np.ndarray:
        """Return the int32 row of each of the table's tokens in the sorted, distinct `token_ids`."""
        return self._rows[np.searchsorted(self._ranges.expand(), token_ids)]

    def get_column(self, attribute: str) -> np.ndarray:
        """Return a type attribute for each row."""
        return self.lexicon.get_type_column(attribute).take(self.records["type"])

    @cached_property
    def lengths(self) -> np.ndarray:
        """The length of each row's sentence. Scattered reads are faster here than in `records`."""
        return self.records["length"].copy()

    @cached_property
    def is_constituency(self) -> np.ndarray:
        return self.get_column("scheme") == self.lexicon.get_strings("scheme").find_id("constituency")

    @cached_property
    def nodes(self) -> np.ndarray:
        """int32 of shape (rows, 3). RELATION is the id of the dependency relation; only paths of one move read it."""
        nodes = np.empty((len(self), NODE_COLUMN_COUNT), np.int32)
        for column, field in enumerate(("deprel", "depth", "lca_depth")):
            nodes[:, column] = self.records[field]
        return nodes

    def get_context_rows(self, settings: Settings) -> np.ndarray:
        """Return each row's own int32 index, or -1 for a stop word, which is no token's context."""
        rows = np.arange(len(self), dtype=np.int32)
        if settings.stop_words:
            rows[np.isin(self.get_column("word"), find_stop_word_ids(self.lexicon, settings))] = -1
        return rows


def find_stop_word_ids(lexicon: Lexicon, settings: Settings) -> np.ndarray:
    """Return the sorted word ids of the stop words, spelled with either apostrophe."""
    attribute = "stored_lemma_key" if settings.lemmas else "form_key"
    keys = lexicon.get_strings(attribute).find_ids(map(settings.make_search_key, settings.stop_words))
    return np.unique(lexicon.get_type_column("word")[lexicon.find_types(attribute, keys[keys >= 0])])
