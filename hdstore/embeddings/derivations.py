"""Smooths each lexeme's vector with those of its derivational relatives, such as "anger" for "angry".

Two lemmas are relatives only if they are used alike, and differ by an affix rule that relates many other lemmas that
are used alike. Shared letters alone, as in "angry" and "hungry", relate nothing.
"""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterator

import numpy as np
from scipy import sparse

from hdstore.arrays import slice_blocks
from hdstore.embeddings.table import normalize_rows
from hdstore.resources import Resources

_RELATIVES_WEIGHT = 0.4  # the lexeme's own vector has the weight 1
_MAX_AFFIX_LENGTH = 5
_MIN_STEM_LENGTH = 3  # of a stem that is itself a lemma; any other stem has one more character
_MAX_LEMMAS_PER_STEM = 30  # the pairs of a stem grow with the square of its lemmas
_MIN_RULE_PAIRS = 4
_RULE_SIZE_PRIOR = 3  # a rule's mean cosine counts this many more pairs, with the cosine 0
_RULE_COSINES = (0.05, 0.12)  # a pair's weight rises from 0 to 1 between these mean cosines of its rule
_PAIR_COSINES = (0.03, 0.15)  # and likewise between these cosines of its own
_ROWS_PER_JOB = 256

AffixRule = tuple[str, str]  # what the first lemma has, and what the second has instead; a prefix ends in "-"


def blend_derivations(
    vectors: np.ndarray, counts: np.ndarray, lemma_rows: np.ndarray, lemmas: list[str], resources: Resources
) -> None:
    """Smooth the lexemes' unit `vectors` in place. `lemma_rows` index `lemmas`, which descend in frequency."""
    coordinates = lemma_rows, np.arange(len(vectors))
    pooling = sparse.csr_array((np.sqrt(counts, dtype=np.float32), coordinates), (len(lemmas), len(vectors)))
    lemma_vectors = normalize_rows(pooling @ vectors)
    relatives = _weigh_relatives(lemmas, lemma_vectors, resources)
    weights = _RELATIVES_WEIGHT * np.minimum(relatives.sum(axis=1), 1)[lemma_rows] * vectors.any(axis=1)
    rows = np.flatnonzero(weights)

    def blend_block(block: slice) -> None:
        means = normalize_rows(relatives[lemma_rows[rows[block]]] @ lemma_vectors)
        vectors[rows[block]] = normalize_rows(vectors[rows[block]] + weights[rows[block], None] * means)

    resources.run_all(blend_block, slice_blocks(len(rows), _ROWS_PER_JOB))


def _weigh_relatives(lemmas: list[str], vectors: np.ndarray, resources: Resources) -> sparse.csr_array:
    """Return a symmetric matrix with a weight from 0 to 1 for each pair of lemmas."""
    rule_indexes: dict[AffixRule, int] = {}
    triples = [(*pair, rule_indexes.setdefault(rule, len(rule_indexes))) for pair, rule in _iter_affix_pairs(lemmas)]
    table = np.array(triples, np.int32).reshape(-1, 3)
    rule_sizes = np.bincount(table[:, 2])
    firsts, seconds, rules = table[rule_sizes[table[:, 2]] >= _MIN_RULE_PAIRS].T
    cosines = np.zeros(len(rules), np.float32)

    def compare_block(block: slice) -> None:
        cosines[block] = np.einsum("pd,pd->p", vectors[firsts[block]], vectors[seconds[block]])

    resources.run_all(compare_block, slice_blocks(len(rules), _ROWS_PER_JOB))
    rule_cosines = np.bincount(rules, cosines, len(rule_sizes)) / (rule_sizes + _RULE_SIZE_PRIOR)
    weights = np.interp(rule_cosines[rules], _RULE_COSINES, (0, 1)) * np.interp(cosines, _PAIR_COSINES, (0, 1))
    matrix = sparse.csr_array((weights.astype(np.float32), (firsts, seconds)), (len(lemmas), len(lemmas)))
    return matrix + matrix.T


def _iter_affix_pairs(lemmas: list[str]) -> Iterator[tuple[tuple[int, int], AffixRule]]:
    """Yield the rows of each two lemmas that differ by a prefix or in their suffixes, with the rule."""
    rows = {lemma: row for row, lemma in enumerate(lemmas) if lemma.isalpha()}
    suffixes_by_stem = defaultdict[str, list[tuple[str, int]]](list)
    for lemma, row in rows.items():
        for length in range(max(_MIN_STEM_LENGTH, len(lemma) - _MAX_AFFIX_LENGTH), len(lemma) + 1):
            suffixes_by_stem[lemma[:length]].append((lemma[length:], row))
            if length < len(lemma) and (base_row := rows.get(lemma[-length:])) is not None:
                yield (base_row, row), ("", lemma[:-length] + "-")
    for stem, members in suffixes_by_stem.items():
        if len(members) < 2:
            continue
        members = sorted(members[:_MAX_LEMMAS_PER_STEM])
        for index, (suffix, row) in enumerate(members):
            if suffix and len(stem) == _MIN_STEM_LENGTH:
                break
            for other_suffix, other_row in members[index + 1 :]:
                if suffix[:1] != other_suffix[:1]:  # otherwise the pair has a longer stem
                    yield (row, other_row), (suffix, other_suffix)
