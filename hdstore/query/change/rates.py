"""Confidence intervals of a word's rate that allow for its bursts within documents."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np
from scipy import special

from hdstore.corpus.corpus import Corpus
from hdstore.corpus.ranges import TokenRanges
from hdstore.query.change.units import Units, choose_passage_tokens

_TAIL_PROBABILITY = 0.025


class Dispersion(NamedTuple):
    ratio: float  # of the variance of a count to that of a Poisson count; at least 1
    unit_count: int  # from which it was estimated


def estimate_dispersion(corpus: Corpus, ranges: TokenRanges, token_ids: np.ndarray) -> Dispersion:
    """Compare the rates of `token_ids` in the documents of `ranges` and, if those are few, also in passages."""
    if not ranges.token_count:
        return Dispersion(1.0, 0)
    partitions = [Units(corpus, ranges)]
    if passage_tokens := choose_passage_tokens(partitions[0], partitions[0]):
        partitions.append(Units(corpus, ranges, passage_tokens))
    ratio = 1.0
    for units in partitions:
        shares = units.sizes / units.sizes.sum()
        residuals = np.bincount(units.find_ids(token_ids), minlength=len(shares)) - len(token_ids) * shares
        if len(shares) > 1 and len(token_ids):
            ratio = max(ratio, residuals @ residuals / (1 - shares @ shares) / len(token_ids))
    return Dispersion(float(ratio), len(partitions[-1].sizes))


def compute_count_interval(count: int, dispersion: Dispersion) -> tuple[float, float]:
    """Return the exact Poisson interval of the effective count, as Korn and Graubard (1998) do for proportions."""
    quantile = special.stdtrit(max(dispersion.unit_count - 1, 2), _TAIL_PROBABILITY)
    scale = dispersion.ratio * (quantile / special.ndtri(_TAIL_PROBABILITY)) ** 2
    low = special.gammaincinv(count / scale, _TAIL_PROBABILITY) if count else 0.0
    return float(low * scale), float(special.gammaincinv(count / scale + 1, 1 - _TAIL_PROBABILITY) * scale)
