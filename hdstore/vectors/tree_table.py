"""Sentences in depth-first order, and the pairs of the model that follow from it.

A pair leads from a target token to another token of its sentence, and has the path between them.

A path is one int32, whose lowest bit marks a distance in a linear sentence. The other bits of a distance, or of a path
of several moves, are Szudzik's pairing of (ups, downs), which keeps short paths small. Those of a single move in a tree
are negative, and encode its direction and the id of its relation.
"""

from __future__ import annotations

import math
from collections.abc import Sequence
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from hdstore.corpus.corpus import Corpus
from hdstore.corpus.lexicon import Lexicon
from hdstore.corpus.ranges import TokenRanges
from hdstore.corpus.tokens import TokenBatch, lay_out_chains
from hdstore.jit import kernel, run_kernel
from hdstore.jit.simd import SIMD_BYTES, prefetch, to_unsigned
from hdstore.limits import MAX_DEPTH
from hdstore.sentence import ABSENT, DISTANCE, Scheme, TreePath
from hdstore.settings import Settings

# The columns of `TreeTable.nodes`. LCA_DEPTH is the depth of the lowest common ancestor of a row and the row before
# it, and 0 at a sentence's first row. The common ancestor of two rows is at the least LCA_DEPTH between them.
RELATION, DEPTH, LCA_DEPTH = range(3)
NODE_COLUMN_COUNT = 3
_NODE_BYTES = 4 * NODE_COLUMN_COUNT
_PREFETCH_DISTANCE = 6  # in targets
_PREFETCH_RADIUS = 2 * SIMD_BYTES


class TreeTable:
    """A row for each token of some whole sentences; each sentence's rows are in depth-first order."""

    def __init__(self, batch: TokenBatch, ranges: TokenRanges | None = None, as_chains: bool = False) -> None:
        """`ranges` has the token ids of the batch's records; by default they are numbered from 0.

        With `as_chains`, every sentence is laid out as a linear one, whatever its scheme.
        """
        records = batch.records
        if as_chains:
            records = records.copy()
            lay_out_chains(records)
        self._as_chains = as_chains
        self.lexicon = batch.lexicon
        indexes = np.arange(len(records), dtype=np.int32)
        order = np.empty_like(indexes)
        self._rows = indexes + (records["rank"] - records["position"])
        order[self._rows] = indexes
        self.records = records.take(order)
        self._ranges = TokenRanges([0], [len(records)]) if ranges is None else ranges

    @classmethod
    def load_sentences(cls, corpus: Corpus, sentence_ids: np.ndarray, as_chains: bool = False) -> TreeTable:
        return cls.load_ranges(
            corpus, TokenRanges(sentence_ids, sentence_ids + corpus.get_column("length", sentence_ids)), as_chains
        )

    @classmethod
    def load_ranges(cls, corpus: Corpus, ranges: TokenRanges, as_chains: bool = False) -> TreeTable:
        return cls(TokenBatch(corpus.read_records(ranges), corpus.lexicon), ranges, as_chains)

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

    def has_scheme(self, scheme: Scheme) -> np.ndarray:
        """Return whether each row's sentence has `scheme`."""
        is_match = self.lexicon.get_type_column("scheme") == self.lexicon.get_strings("scheme").find_id(scheme)
        return is_match.take(self.records["type"])

    @cached_property
    def nodes(self) -> np.ndarray:
        """int32 of shape (rows, 3). RELATION is the id of the dependency relation, or -1 in a linear sentence."""
        nodes = np.empty((len(self), NODE_COLUMN_COUNT), np.int32)
        for column, field in enumerate(("deprel", "depth", "lca_depth")):
            nodes[:, column] = self.records[field]
        if self._as_chains:
            nodes[:, RELATION] = -1
        elif self.lexicon.get_strings("scheme").find_id("linear"):
            nodes[self.has_scheme("linear"), RELATION] = -1
        return nodes

    def get_context_rows(self, settings: Settings) -> np.ndarray:
        """Return each row's own int32 index, or -1 for a stop word, which is no token's context."""
        rows = np.arange(len(self), dtype=np.int32)
        if settings.stop_words:
            rows[np.isin(self.get_column("word"), find_stop_word_ids(self.lexicon, settings))] = -1
        return rows


def find_stop_word_ids(lexicon: Lexicon, settings: Settings) -> np.ndarray:
    """Return the sorted word ids of the stop words, spelled with either apostrophe."""
    keys = lexicon.get_strings("word_key").find_ids(map(settings.make_search_key, settings.stop_words))
    return np.unique(lexicon.get_type_column("word")[lexicon.find_types("word_key", keys[keys >= 0])])


class Pairs(NamedTuple):
    contexts: np.ndarray  # int32: the context id of the token at the far end
    paths: np.ndarray  # int32
    ends: np.ndarray  # int64: where each target's pairs end


def decode_path(number: int, labels: Sequence[str]) -> TreePath:
    """`labels` is the string table of "deprel"."""
    number, is_distance = divmod(number, 2)
    if number < 0:
        relation, downs = divmod(~number, 2)
        return TreePath(1 - downs, downs, labels[relation])
    longer = math.isqrt(number)
    remainder = number - longer * longer
    ups, downs = (remainder, longer) if remainder < longer else (longer, remainder - longer)
    return TreePath(ups, downs, DISTANCE if is_distance else ABSENT)


def count_path_numbers(max_depth: int) -> int:
    """Return a bound on the non-negative paths in trees of `max_depth` levels."""
    return 2 * (max_depth + 1) ** 2


def list_pairs(table: TreeTable, targets: np.ndarray, context_ids: np.ndarray, max_path_length: int | None) -> Pairs:
    """Pair the int32 rows `targets` with each row whose int32 `context_ids` value is not negative."""
    max_pair_count = int(table.lengths.take(targets).sum(dtype=np.int64))
    contexts = np.empty(max_pair_count, np.int32)
    paths = np.empty_like(contexts)
    ends = np.empty(len(targets), np.int64)
    max_moves = min(max_path_length or 2 * MAX_DEPTH, 2 * MAX_DEPTH)
    count = run_kernel(
        _list_pairs, 8 * max_pair_count, table.nodes, targets, context_ids, max_moves, contexts, paths, ends
    )
    return Pairs(contexts[:count], paths[:count], ends)


@kernel
def _list_pairs(
    nodes: Any, targets: Any, context_ids: Any, max_moves: int, contexts: Any, paths: Any, ends: Any
) -> int:
    count = 0
    for index in range(len(targets)):
        upcoming = targets[min(index + _PREFETCH_DISTANCE, len(targets) - 1)]  # targets are scattered over the table
        for offset in range(-_PREFETCH_RADIUS, _PREFETCH_RADIUS, SIMD_BYTES):
            prefetch(nodes, upcoming * _NODE_BYTES + offset)
        prefetch(context_ids, 4 * upcoming - SIMD_BYTES)
        prefetch(context_ids, 4 * upcoming)
        target = targets[index]
        depth = nodes[target, DEPTH]
        up_path = ~(2 * nodes[target, RELATION])
        is_distance = 1 if nodes[target, RELATION] < 0 else 0
        labelled_moves = 1 - is_distance  # no pair has 0 moves
        for step in (-1, 1):
            lca_depth = depth
            row = target + step
            later_row = target + (step > 0)
            while later_row < len(nodes):
                lca_depth = min(lca_depth, nodes[to_unsigned(later_row), LCA_DEPTH])
                ups = depth - lca_depth
                if lca_depth == 0 or ups > max_moves:
                    break
                downs = nodes[to_unsigned(row), DEPTH] - lca_depth
                context = context_ids[to_unsigned(row)]
                down_path = ~(2 * nodes[to_unsigned(row), RELATION] + 1)
                longer = max(ups, downs)  # branch-free from here on
                path = longer * longer + ups + downs * (ups >= downs)
                single_move = up_path + downs * (down_path - up_path)
                contexts[to_unsigned(count)] = context
                paths[to_unsigned(count)] = (
                    2 * (path + (ups + downs == labelled_moves) * (single_move - path)) + is_distance
                )
                count += (context >= 0) & (ups + downs <= max_moves)
                row += step
                later_row += step
        ends[index] = count
    return count
