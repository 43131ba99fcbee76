"""The one encoder of dense vectors: thesaurus vectors, the fillers, are bound to roles and bundled.

    vector = sum over terms of weight * filler * role

A sentence has a term for each of its tokens (sentence_encoder.py), and an occurrence has terms for the tokens around
it (occurrences.py). Sums of occurrences give the vectors of phrases, subcorpora and new words.
"""

from __future__ import annotations

from typing import NamedTuple

import numpy as np
from scipy import sparse

from hdstore.arrays import factorize_ids


class Terms(NamedTuple):
    """An element for each term."""

    rows: np.ndarray  # the vector that it is added to
    filler_indexes: np.ndarray
    role_indexes: np.ndarray
    weights: np.ndarray


def bundle_terms(terms: Terms, row_count: int, fillers: np.ndarray, roles: np.ndarray | None) -> np.ndarray:
    """Return the float32 sums of `terms`, in the shape (row_count, dimensions). Without `roles`, nothing is bound."""
    columns = terms.filler_indexes
    if roles is not None:
        pairs, columns = factorize_ids(columns.astype(np.int64) * len(roles) + terms.role_indexes)
        fillers = fillers.take(pairs // len(roles), axis=0)
        fillers *= roles.take(pairs % len(roles), axis=0)
    order = np.argsort(terms.rows, kind="stable")  # SciPy's own conversion would also sort the columns of each row
    bounds = np.append(0, np.cumsum(np.bincount(terms.rows, minlength=row_count)))
    weights = terms.weights.astype(np.float32).take(order)
    return sparse.csr_array((weights, columns.take(order), bounds), (row_count, len(fillers))) @ fillers
