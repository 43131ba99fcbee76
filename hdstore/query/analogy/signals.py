"""The signals that score a candidate x in one reading of a : b :: c : x. Each is named `kind.signal`.

In a name, `_b` compares x with b, `_ab` compares a with b, and `_by_` is a product. A mismatch is the absolute
difference between a measure of one pair and that of its parallel pair, such as (c, x) and (a, b).
"""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

import numpy as np

from hdstore.query.analogy.question import GIVEN_COUNT, Candidates, Reading
from hdstore.query.analogy.transfer import LinkTransfer

Signals = dict[str, Any]  # an array with an element for each word of `Candidates`, or one number for all
CONDITIONS = ("always", "related_forms", "same_lemma", "no_vectors", "exchanged")
_HALF_LINK_STRENGTH = 3  # a link of this strength has the reliability 0.5
_FEATURE_DECAY = 1.5  # one wrong value of a feature has the L1 distance 2
_SMOOTHING = 0.02  # added before a logarithm or a division


def list_conditions(words: Candidates, reading: Reading) -> list[bool]:
    """Return whether each of `CONDITIONS` holds. A signal's weight is the sum of its weights under those that do."""
    is_same_lemma = words.texts[0] != words.texts[reading.b] and bool(words.shares_lemma[0, reading.b])
    is_related = is_same_lemma or reading.affix_change is not None
    return [True, is_related, is_same_lemma, not words.has_vector[:GIVEN_COUNT].all(), reading.is_exchanged]


def compute_signals(words: Candidates, reading: Reading) -> tuple[list[str], np.ndarray]:
    """Return the signals' names, and a matrix with a row for each signal and a column for each candidate."""
    signals = {
        f"{kind}.{name}": values
        for kind, compute in _SIGNAL_FUNCTIONS.items()
        for name, values in compute(words, reading).items()
    }
    matrix = np.empty((len(signals), len(words.word_ids)), np.float32)
    for row, values in enumerate(signals.values()):
        matrix[row] = values
    return list(signals), matrix[:, GIVEN_COUNT:]


def _compute_reliability(transfer: LinkTransfer) -> float:
    return transfer.strength / (transfer.strength + _HALF_LINK_STRENGTH)


def _compute_relation_signals(words: Candidates, reading: Reading) -> Signals:
    signals = Signals()
    for name, transfer in (("link", reading.relations), ("distance", reading.distances)):
        strengths = np.log1p(transfer.lemma_scores.get_values(words.lemma_ids))
        signals |= {
            f"{name}_strength": strengths,
            f"{name}_strength_by_reliability": strengths * _compute_reliability(transfer),
            f"{name}_share_of_best": strengths / (strengths[GIVEN_COUNT:].max(initial=0) or 1),
            f"{name}_form_count": np.log1p(transfer.word_counts.get_values(words.word_ids)),
        }
    return signals


def _compute_cooccurrence_signals(words: Candidates, reading: Reading) -> Signals:
    b = reading.b
    c = reading.c
    neighborhoods = words.question.neighborhoods
    cosines = words.lemma_cosines

    def get_association(row: int, scope: str) -> np.ndarray:
        return np.log1p(neighborhoods[row].associations[scope].get_values(words.lemma_ids))

    pmi_a, pmi_b, pmi_c = (neighborhoods[row].compute_pmi(words.lemma_ids) / 2 for row in (0, b, c))
    passage_a, passage_b, passage_c = (get_association(row, "passage") for row in (0, b, c))
    conjunct_a, conjunct_b, conjunct_c = (get_association(row, "conjunct") for row in (0, b, c))
    return {
        "pmi_a": pmi_a,
        "pmi_b": pmi_b,
        "pmi_c": pmi_c,
        "pmi_c_by_pmi_ab": pmi_c * max(pmi_a[b], 0),
        "pmi_c_by_cosine_b": pmi_c * cosines[b],
        "pmi_c_by_cosine_c": pmi_c * cosines[c],
        "pmi_c_mismatch": np.abs(pmi_c - pmi_a[b]),
        "sentence_c": get_association(c, "sentence"),
        "passage_a": passage_a,
        "passage_b": passage_b,
        "passage_c": passage_c,
        "passage_c_by_passage_ab": passage_c * passage_a[b],
        "passage_c_by_cosine_b": passage_c * cosines[b],
        "direct_b": get_association(b, "direct"),
        "direct_c": get_association(c, "direct"),
        "conjunct_a": conjunct_a,
        "conjunct_b": conjunct_b,
        "conjunct_c": conjunct_c,
        "conjunct_c_by_conjunct_ab": conjunct_c * conjunct_a[b],
        "conjunct_c_by_cosine_ab": conjunct_c * cosines[0, b],
    }


def _compute_similarity_signals(words: Candidates, reading: Reading) -> Signals:
    signals = Signals()
    b = reading.b
    c = reading.c
    for name, cosines in (("word", words.word_cosines), ("lemma", words.lemma_cosines), ("class", words.class_cosines)):
        signals |= {f"{name}_cosine_{role}": cosines[row] for role, row in zip("abc", (0, b, c), strict=True)}
        if name != "class":  # the cosine of x - c and b - a
            lengths = 2 * np.sqrt((1 + _SMOOTHING - cosines[0, b]) * (1 + _SMOOTHING - cosines[c]))
            signals[f"{name}_offset_cosine"] = (cosines[b] - cosines[0] - cosines[b, c] + cosines[0, c]) / lengths
    cosines = words.lemma_cosines
    return signals | {
        "cosine_a_mismatch": np.abs(cosines[0] - cosines[b, c]),
        "cosine_b_mismatch": np.abs(cosines[b] - cosines[0, c]),
        "cosine_c_mismatch": np.abs(cosines[c] - cosines[0, b]),
        "cosine_c_by_cosine_ab": cosines[c] * cosines[0, b],
        "cosine_b_by_cosine_c": cosines[b] * cosines[c],
        "cosine_b_squared": cosines[b] ** 2,
        "cosine_c_squared": cosines[c] ** 2,
    }


def _measure_change_mismatch(shares: np.ndarray, reading: Reading) -> np.ndarray:
    """Return the L1 distance of each row from that of c, after the change from a to b is applied to it."""
    return np.abs(shares - np.clip(shares[reading.c] + shares[reading.b] - shares[0], 0, 1)).sum(axis=1)


def _match_tags(words: Candidates, reading: Reading) -> np.ndarray:
    """Return the overlap with b's tags. For an inflection, FEATS refine the tags: a worse match of them reduces it."""
    is_form = words.shares_lemma[reading.c] & (np.arange(len(words.texts)) >= GIVEN_COUNT)
    if not (words.shares_lemma[0, reading.b] and is_form.any()):
        return words.tag_overlaps[reading.b]
    mismatches = _measure_change_mismatch(words.feature_shares, reading)
    return words.tag_overlaps[reading.b] * np.exp(
        -_FEATURE_DECAY * np.maximum(mismatches - mismatches[is_form].min(), 0)
    )


def _compute_tag_signals(words: Candidates, reading: Reading) -> Signals:
    b = reading.b
    c = reading.c
    tags = words.tag_overlaps
    tag_b = _match_tags(words, reading)
    return {
        "tag_b": tag_b,
        "log_tag_b": np.log(tag_b + _SMOOTHING) / 4,
        "tag_b_by_tag_ac": tag_b * tags[0, c],
        "tag_c_by_tag_ab": tags[c] * tags[0, b],
        "tag_c_mismatch": np.abs(tags[c] - tags[0, b]),
        "pos_b": words.pos_overlaps[b],
        "pos_c_mismatch": np.abs(words.pos_overlaps[c] - words.pos_overlaps[0, b]),
        "tag_change_mismatch": np.log1p(_measure_change_mismatch(words.tag_shares, reading)),
    }


def _compute_inflection_signals(words: Candidates, reading: Reading) -> Signals:
    shares_lemma = words.shares_lemma
    tags = _match_tags(words, reading)
    return {
        "lemma_c": shares_lemma[reading.c],
        "lemma_c_by_log_tag_b": shares_lemma[reading.c] * (1 + np.log(tags + _SMOOTHING) / 4),
        "lemma_a_or_b": shares_lemma[0] | shares_lemma[reading.b],
    }


def _compute_affix_signals(words: Candidates, reading: Reading) -> Signals:
    texts = words.texts
    stems = words.stem_shares
    change = reading.affix_change
    a = texts[0]
    b = texts[reading.b]
    c = texts[reading.c]
    signals = {
        "stem_c": stems[reading.c],
        "stem_a_or_b": np.maximum(stems[0], stems[reading.b]),
        "ending_b": [text[-2:] == b[-2:] for text in texts],
        "exact_change": 0,
        "similar_change": 0,
    }
    if change:
        changed = change.apply(c)
        prefix = change.get_stem_prefix(c)
        suffix = change.new_suffix[-3:]
        length = len(c) + len(b) - len(a)
        signals["exact_change"] = [text == changed for text in texts]
        signals["similar_change"] = [
            2 / (2 + abs(len(text) - length)) if text.startswith(prefix) and text.endswith(suffix) else 0
            for text in texts
        ]
    return signals


def _compute_prior_signals(words: Candidates, reading: Reading) -> Signals:
    """A signal that is equal for all candidates weighs this reading against the other, and against no answer."""
    b = reading.b
    c = reading.c
    vocabulary = words.question.vocabulary
    word_counts = vocabulary.word_counts[words.word_ids]
    lemma_counts = vocabulary.lemma_counts[words.lemma_ids]
    logs = np.log(lemma_counts) / 4
    form_shares = np.log(word_counts / lemma_counts) / 4
    return {
        "frequency_ratio_b": logs - logs[b],
        "frequency_distance_b": np.abs(logs - logs[b]),
        "frequency_ratio_mismatch": np.abs(logs - logs[c] - logs[b] + logs[0]),
        "form_share": form_shares,
        "form_share_distance_b": np.abs(form_shares - form_shares[b]),
        "rarity": word_counts**-0.5,
        "no_vector": ~words.has_vector,
        "constant": 1,
        "link_reliability": _compute_reliability(reading.relations),
        "distance_reliability": _compute_reliability(reading.distances),
        "cosine_ab": words.lemma_cosines[0, b],
        "cosine_ac": words.lemma_cosines[0, c],
        "tag_ab": words.tag_overlaps[0, b],
        "rarity_c": lemma_counts[c] ** -0.5,
    }


_SIGNAL_FUNCTIONS: dict[str, Callable[[Candidates, Reading], Signals]] = {
    "relation": _compute_relation_signals,
    "cooccurrence": _compute_cooccurrence_signals,
    "similarity": _compute_similarity_signals,
    "tags": _compute_tag_signals,
    "inflection": _compute_inflection_signals,
    "affix": _compute_affix_signals,
    "prior": _compute_prior_signals,
}
