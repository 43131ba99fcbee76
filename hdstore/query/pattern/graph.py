"""The corpus as Grew sees it: each sentence is its tokens and an anchor, which is the head of every root.

A node is an int64: `2 * token id + 1` for a token, and `2 * sentence id` for an anchor. Nodes thus sort in text order,
and `node >> 1` is always a token of the node's sentence.
"""

from __future__ import annotations

from collections.abc import Iterator

import numpy as np

from hdstore.arrays import drop_repeats, expand_ranges, is_in_sorted
from hdstore.corpus.corpus import Corpus
from hdstore.corpus.lexemes import get_lexeme_table
from hdstore.corpus.ranges import TokenRanges

NO_NODE = -1


def to_nodes(token_ids: np.ndarray) -> np.ndarray:
    return token_ids << 1 | 1


def is_token(nodes: np.ndarray) -> np.ndarray:
    return (nodes & 1).astype(bool)


def measure_deltas(first: np.ndarray, second: np.ndarray) -> np.ndarray:
    """Return the position of `second` minus that of `first`, for nodes of one sentence."""
    return (second + 1 >> 1) - (first + 1 >> 1)


def get_anchors(corpus: Corpus, nodes: np.ndarray) -> np.ndarray:
    return corpus.get_sentence_ids(nodes >> 1) << 1


def get_heads(corpus: Corpus, nodes: np.ndarray) -> np.ndarray:
    """An anchor's head is `NO_NODE`."""
    offsets = corpus.get_column("head", nodes >> 1)
    heads = nodes + offsets + offsets
    if len(roots := np.flatnonzero(offsets == 0)):
        heads[roots] = get_anchors(corpus, nodes[roots])
    heads[~is_token(nodes)] = NO_NODE
    return heads


def shift_nodes(corpus: Corpus, nodes: np.ndarray, delta: int) -> np.ndarray:
    """Return the node `delta` positions after each one, or `NO_NODE` outside its sentence."""
    token_ids = nodes >> 1
    sentence_ids = corpus.get_sentence_ids(token_ids)
    positions = (nodes + 1 >> 1) - sentence_ids + delta
    is_inside = (positions >= 0) & (positions <= corpus.get_column("length", token_ids))
    return np.where(is_inside, (sentence_ids + positions << 1) - (positions > 0), NO_NODE)


def iter_ancestors(corpus: Corpus, nodes: np.ndarray) -> Iterator[tuple[np.ndarray, np.ndarray]]:
    """Yield (indexes into `nodes`, their ancestors) level by level, starting with the nodes themselves."""
    indexes = np.arange(len(nodes))
    while len(indexes):
        yield indexes, nodes
        has_head = is_token(nodes)
        indexes = indexes[has_head]
        nodes = get_heads(corpus, nodes[has_head])


def list_sentence_ids(corpus: Corpus, nodes: np.ndarray) -> np.ndarray:
    """Return the sorted, distinct ids of the sentences that contain `nodes`."""
    return drop_repeats(np.sort(corpus.get_sentence_ids(nodes >> 1), kind="stable"))


def list_sentence_nodes(corpus: Corpus, sentence_ids: np.ndarray, with_anchors: bool) -> np.ndarray:
    """Return the nodes of sorted sentences, in order."""
    lengths = corpus.get_column("length", sentence_ids).astype(np.int64)
    if not with_anchors:
        return to_nodes(expand_ranges(sentence_ids, lengths))
    nodes = to_nodes(expand_ranges(sentence_ids - 1, lengths + 1))
    nodes[np.cumsum(lengths + 1) - lengths - 1] += 1
    return nodes


def list_window_nodes(corpus: Corpus, window: TokenRanges, with_anchors: bool) -> np.ndarray:
    token_ids = window.expand()
    if not with_anchors:
        return to_nodes(token_ids)
    return list_sentence_nodes(corpus, token_ids[corpus.read_records(window, "position") == 0], True)


def get_positions(corpus: Corpus, nodes: np.ndarray) -> np.ndarray:
    """An anchor has position 0, and the first token 1."""
    return (nodes + 1 >> 1) - corpus.get_sentence_ids(nodes >> 1)


def count_dependents(corpus: Corpus, nodes: np.ndarray) -> np.ndarray:
    all_nodes, _, heads = _list_edges(corpus, nodes)
    return np.bincount(heads, minlength=len(all_nodes))[np.searchsorted(all_nodes, nodes)]


def count_subtree_words(corpus: Corpus, nodes: np.ndarray) -> np.ndarray:
    """Return the number of tokens that each node dominates, itself included and punctuation excluded."""
    all_nodes, dependents, heads = _list_edges(corpus, nodes)
    counts = np.zeros(len(all_nodes), np.int64)
    counts[dependents] = ~get_lexeme_table(corpus).has_tag(
        {"PUNCT"}, corpus.get_column("type", all_nodes[dependents] >> 1)
    )
    ancestors = np.full(len(all_nodes), NO_NODE)
    ancestors[dependents] = heads
    while len(indexes := np.flatnonzero(ancestors != NO_NODE)):  # each round doubles the depth that `counts` covers
        counts += np.bincount(ancestors[indexes], counts[indexes], len(counts)).astype(np.int64)
        ancestors[indexes] = ancestors[ancestors[indexes]]
    return counts[np.searchsorted(all_nodes, nodes)]


def is_projective(corpus: Corpus, nodes: np.ndarray) -> np.ndarray:
    """Return whether each node's sentence has no crossing edges, those from the anchor included."""
    all_nodes, dependents, heads = _list_edges(corpus, nodes)
    starts = np.minimum(dependents, heads)
    ends = np.maximum(dependents, heads)
    farthest_ends = np.zeros(len(all_nodes), np.int64)
    np.maximum.at(farthest_ends, starts, ends)
    has_inner_nodes = ends > starts + 1
    starts = starts[has_inner_nodes]
    ends = ends[has_inner_nodes]
    # An edge is crossed if an edge that starts strictly inside it ends after it.
    is_crossed = np.maximum.reduceat(farthest_ends, np.column_stack([starts + 1, ends]).ravel())[::2] > ends
    return ~is_in_sorted(get_anchors(corpus, nodes), get_anchors(corpus, all_nodes[starts[is_crossed]]))


def _list_edges(corpus: Corpus, nodes: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Return all nodes of the sentences of `nodes`, and the indexes among them of each edge's dependent and head."""
    all_nodes = list_sentence_nodes(corpus, list_sentence_ids(corpus, nodes), True)
    dependents = np.flatnonzero(is_token(all_nodes))
    heads = dependents + measure_deltas(all_nodes[dependents], get_heads(corpus, all_nodes[dependents]))
    return all_nodes, dependents, heads
