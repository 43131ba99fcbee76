"""Finds the links of `link_codes` from some tokens, by reading a window of its sentence around each."""

from __future__ import annotations

from collections.abc import Iterator

import numpy as np

from hdstore.arrays import expand_ranges
from hdstore.corpus.corpus import Corpus
from hdstore.corpus.links import NO_ROLE, LinkGraph
from hdstore.query.analogy.link_codes import STEP_BY_DISTANCE, LinkCodes
from hdstore.query.analogy.vocabulary import Vocabulary

_MAX_DISTANCE = 30  # in tokens; it bounds the work on a very long sentence


class TokenWindows:
    """`lemmas` has an element for each row of the concatenated windows; the `link_` arrays have one for each link."""

    def __init__(self, corpus: Corpus, vocabulary: Vocabulary, token_ids: np.ndarray) -> None:
        self._token_ids = token_ids
        own = corpus.tokens.take(token_ids)
        before = np.minimum(own["position"], _MAX_DISTANCE).astype(np.int64)
        after = np.minimum(own["length"] - own["position"] - 1, _MAX_DISTANCE)
        lengths = before + after + 1
        self._starts = np.cumsum(lengths) - lengths
        self._first_ids = token_ids - before
        records = corpus.tokens.take(expand_ranges(self._first_ids, lengths))
        self.lemmas = vocabulary.lemma_by_type.take(records["type"])

        rows, self.link_codes = _find_window_links(vocabulary.link_codes, records, self._starts, before, lengths)
        if corpus.catalog.is_linear:
            parts = _iter_word_links(vocabulary.link_codes, self.lemmas, self._starts + before, before, after)
            rows, self.link_codes = map(np.concatenate, zip((rows, self.link_codes), *parts, strict=True))
        self.link_types = records["type"][rows]  # of the token at the link's end
        self.link_rows = rows.astype(np.int32)

    def get_pairs(self, rows: np.ndarray) -> np.ndarray:
        """Return the token id of the window's origin, and that of the row, for each of `rows`."""
        windows = np.searchsorted(self._starts, rows, side="right") - 1
        return np.column_stack([self._token_ids[windows], self._first_ids[windows] + rows - self._starts[windows]])


def _find_window_links(
    codes: LinkCodes, records: np.ndarray, starts: np.ndarray, before: np.ndarray, lengths: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Return the row at the end of each link, and its code.

    `records` are concatenated windows, each of which has `before` tokens ahead of the origin of its links.
    """
    origins = starts + before
    stops = starts + lengths
    governors = np.arange(len(records)) + records["governor"]
    is_inside = (governors >= np.repeat(starts, lengths)) & (governors < np.repeat(stops, lengths))
    graph = LinkGraph(codes.roles, records["governor"] * is_inside, records["relation"].__getitem__)

    direct = graph.find_links(origins)
    direct = direct.select(np.flatnonzero(codes.roles.reverse_roles[direct.role_ids] != NO_ROLE))
    onward = graph.find_links(direct.targets)
    is_return = onward.targets == origins[direct.origins[onward.origins]]
    onward = onward.select(np.flatnonzero(~is_return & (codes.roles.reverse_roles[onward.role_ids] != NO_ROLE)))
    direct_steps = codes.encode_roles(direct.role_ids)
    rows = [direct.targets, onward.targets]
    links = [direct_steps, codes.join_steps(direct_steps[onward.origins], codes.encode_roles(onward.role_ids))]
    for distance, step in STEP_BY_DISTANCE.items():
        rows.append((origins + distance)[(origins + distance >= starts) & (origins + distance < stops)])
        links.append(np.full(len(rows[-1]), step))
    return np.concatenate(rows), np.concatenate(links)


def _iter_word_links(
    codes: LinkCodes, lemmas: np.ndarray, origins: np.ndarray, before: np.ndarray, after: np.ndarray
) -> Iterator[tuple[np.ndarray, np.ndarray]]:
    """Yield rows and codes for the links across one or two words, as in "shoes and socks" or "fleet of the canoes"."""
    for direction, token_counts in ((-1, before), (1, after)):
        rows = origins[token_counts >= 2]
        yield rows + 2 * direction, codes.encode_words(lemmas[rows + direction], direction < 0)
        rows = origins[token_counts >= 3]
        first, second = (codes.encode_words(lemmas[rows + distance * direction], direction < 0) for distance in (1, 2))
        yield rows + 3 * direction, codes.join_steps(first, second)
