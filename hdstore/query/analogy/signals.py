"""The signals that score a candidate x in one orientation of a : b :: c : x. Each is named `kind.signal`.

In a name, `_b` compares x with b, `_ab` compares a with b, and `_by_` is a product. A mismatch is the absolute
difference between a measure of one pair and that of its parallel pair, such as (c, x) and (a, b).
A weighted sum of the signals gives each candidate a probability; `benchmarks.analogy_fitting` writes the weights.
"""

from __future__ import annotations

import json
from collections.abc import Callable
from functools import cache
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from hdstore.query.analogy.neighborhood import LinkTransfer
from hdstore.query.analogy.question import GIVEN_COUNT, Candidates, Orientation

Signals = dict[str, Any]  # an array with an element for each word of `Candidates`, or one number for all
CONDITIONS = ("always", "related_forms", "same_lemma", "no_vectors", "exchanged")
_HALF_LINK_STRENGTH = 3  # a link of this strength has the reliability 0.5
_FEATURE_DECAY = 1.5  # one wrong value of a feature has the L1 distance 2
_SMOOTHING = 0.02  # added before a logarithm or a division


def list_conditions(candidates: Candidates, orientation: Orientation) -> list[bool]:
    """Return whether each of `CONDITIONS` holds. A signal's weight is the sum of its weights under those that do."""
    is_same_lemma = candidates.texts[0] != candidates.texts[orientation.b] and bool(
        candidates.shares_lemma[0, orientation.b]
    )
    is_related = is_same_lemma or orientation.affix_change is not None
    return [True, is_related, is_same_lemma, not candidates.has_vector[:GIVEN_COUNT].all(), orientation.is_exchanged]


def compute_signals(candidates: Candidates, orientation: Orientation) -> tuple[list[str], np.ndarray]:
    """Return the signals' names, and a matrix with a row for each signal and a column for each candidate."""
    signals = {
        f"{kind}.{name}": values
        for kind, compute in _SIGNAL_FUNCTIONS.items()
        for name, values in compute(candidates, orientation).items()
    }
    matrix = np.empty((len(signals), len(candidates.word_ids)), np.float32)
    for row, values in enumerate(signals.values()):
        matrix[row] = values
    return list(signals), matrix[:, GIVEN_COUNT:]


def _compute_reliability(transfer: LinkTransfer) -> float:
    return transfer.strength / (transfer.strength + _HALF_LINK_STRENGTH)


def _compute_relation_signals(candidates: Candidates, orientation: Orientation) -> Signals:
    signals = Signals()
    for name, transfer in (("link", orientation.relations), ("distance", orientation.distances)):
        strengths = np.log1p(transfer.lemma_scores.get_values(candidates.lemma_ids))
        signals |= {
            f"{name}_strength": strengths,
            f"{name}_strength_by_reliability": strengths * _compute_reliability(transfer),
            f"{name}_share_of_best": strengths / (strengths[GIVEN_COUNT:].max(initial=0) or 1),
            f"{name}_form_count": np.log1p(transfer.word_counts.get_values(candidates.word_ids)),
        }
    return signals


def _compute_cooccurrence_signals(candidates: Candidates, orientation: Orientation) -> Signals:
    b = orientation.b
    c = orientation.c
    neighborhoods = candidates.question.neighborhoods
    cosines = candidates.lemma_cosines

    def get_association(row: int, scope: str) -> np.ndarray:
        return np.log1p(neighborhoods[row].associations[scope].get_values(candidates.lemma_ids))

    pmi_a, pmi_b, pmi_c = (neighborhoods[row].compute_pmi(candidates.lemma_ids) / 2 for row in (0, b, c))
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


def _compute_similarity_signals(candidates: Candidates, orientation: Orientation) -> Signals:
    signals = Signals()
    b = orientation.b
    c = orientation.c
    for name, cosines in (
        ("word", candidates.word_cosines),
        ("lemma", candidates.lemma_cosines),
        ("class", candidates.class_cosines),
    ):
        signals |= {f"{name}_cosine_{role}": cosines[row] for role, row in zip("abc", (0, b, c), strict=True)}
        if name != "class":  # the cosine of x - c and b - a
            lengths = 2 * np.sqrt((1 + _SMOOTHING - cosines[0, b]) * (1 + _SMOOTHING - cosines[c]))
            signals[f"{name}_offset_cosine"] = (cosines[b] - cosines[0] - cosines[b, c] + cosines[0, c]) / lengths
    cosines = candidates.lemma_cosines
    return signals | {
        "cosine_a_mismatch": np.abs(cosines[0] - cosines[b, c]),
        "cosine_b_mismatch": np.abs(cosines[b] - cosines[0, c]),
        "cosine_c_mismatch": np.abs(cosines[c] - cosines[0, b]),
        "cosine_c_by_cosine_ab": cosines[c] * cosines[0, b],
        "cosine_b_by_cosine_c": cosines[b] * cosines[c],
        "cosine_b_squared": cosines[b] ** 2,
        "cosine_c_squared": cosines[c] ** 2,
    }


def _measure_change_mismatch(shares: np.ndarray, orientation: Orientation) -> np.ndarray:
    """Return the L1 distance of each row from that of c, after the change from a to b is applied to it."""
    return np.abs(shares - np.clip(shares[orientation.c] + shares[orientation.b] - shares[0], 0, 1)).sum(axis=1)


def _match_tags(candidates: Candidates, orientation: Orientation) -> np.ndarray:
    """Return the overlap with b's tags. For an inflection, FEATS refine the tags: a worse match of them reduces it."""
    is_form = candidates.shares_lemma[orientation.c] & (np.arange(len(candidates.texts)) >= GIVEN_COUNT)
    if not (candidates.shares_lemma[0, orientation.b] and is_form.any()):
        return candidates.tag_overlaps[orientation.b]
    mismatches = _measure_change_mismatch(candidates.feature_shares, orientation)
    return candidates.tag_overlaps[orientation.b] * np.exp(
        -_FEATURE_DECAY * np.maximum(mismatches - mismatches[is_form].min(), 0)
    )


def _compute_tag_signals(candidates: Candidates, orientation: Orientation) -> Signals:
    b = orientation.b
    c = orientation.c
    tags = candidates.tag_overlaps
    tag_b = _match_tags(candidates, orientation)
    return {
        "tag_b": tag_b,
        "log_tag_b": np.log(tag_b + _SMOOTHING) / 4,
        "tag_b_by_tag_ac": tag_b * tags[0, c],
        "tag_c_by_tag_ab": tags[c] * tags[0, b],
        "tag_c_mismatch": np.abs(tags[c] - tags[0, b]),
        "pos_b": candidates.pos_overlaps[b],
        "pos_c_mismatch": np.abs(candidates.pos_overlaps[c] - candidates.pos_overlaps[0, b]),
        "tag_change_mismatch": np.log1p(_measure_change_mismatch(candidates.tag_shares, orientation)),
    }


def _compute_inflection_signals(candidates: Candidates, orientation: Orientation) -> Signals:
    shares_lemma = candidates.shares_lemma
    tags = _match_tags(candidates, orientation)
    return {
        "lemma_c": shares_lemma[orientation.c],
        "lemma_c_by_log_tag_b": shares_lemma[orientation.c] * (1 + np.log(tags + _SMOOTHING) / 4),
        "lemma_a_or_b": shares_lemma[0] | shares_lemma[orientation.b],
    }


def _compute_affix_signals(candidates: Candidates, orientation: Orientation) -> Signals:
    texts = candidates.texts
    stems = candidates.stem_shares
    change = orientation.affix_change
    a = texts[0]
    b = texts[orientation.b]
    c = texts[orientation.c]
    signals = {
        "stem_c": stems[orientation.c],
        "stem_a_or_b": np.maximum(stems[0], stems[orientation.b]),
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


def _compute_prior_signals(candidates: Candidates, orientation: Orientation) -> Signals:
    """Return the priors. One that is equal for all candidates weighs this orientation against the other and none."""
    b = orientation.b
    c = orientation.c
    vocabulary = candidates.question.vocabulary
    word_counts = vocabulary.word_counts[candidates.word_ids]
    lemma_counts = vocabulary.lemma_counts[candidates.lemma_ids]
    logs = np.log(lemma_counts) / 4
    form_shares = np.log(word_counts / lemma_counts) / 4
    return {
        "frequency_ratio_b": logs - logs[b],
        "frequency_distance_b": np.abs(logs - logs[b]),
        "frequency_ratio_mismatch": np.abs(logs - logs[c] - logs[b] + logs[0]),
        "form_share": form_shares,
        "form_share_distance_b": np.abs(form_shares - form_shares[b]),
        "rarity": word_counts**-0.5,
        "no_vector": ~candidates.has_vector,
        "constant": 1,
        "link_reliability": _compute_reliability(orientation.relations),
        "distance_reliability": _compute_reliability(orientation.distances),
        "cosine_ab": candidates.lemma_cosines[0, b],
        "cosine_ac": candidates.lemma_cosines[0, c],
        "tag_ab": candidates.tag_overlaps[0, b],
        "rarity_c": lemma_counts[c] ** -0.5,
    }


_SIGNAL_FUNCTIONS: dict[str, Callable[[Candidates, Orientation], Signals]] = {
    "relation": _compute_relation_signals,
    "cooccurrence": _compute_cooccurrence_signals,
    "similarity": _compute_similarity_signals,
    "tags": _compute_tag_signals,
    "inflection": _compute_inflection_signals,
    "affix": _compute_affix_signals,
    "prior": _compute_prior_signals,
}


class Model(NamedTuple):
    threshold: float  # an answer with a lower probability is uncertain
    weights: dict[str, dict[str, float]]  # by condition and signal


class Scores(NamedTuple):
    signal_names: list[str]
    terms: np.ndarray  # weight times signal, of shape (orientations, signals, candidates)
    probabilities: np.ndarray  # of shape (orientations, candidates)


def get_weights_path(is_linear: bool) -> Path:
    """A store of plain text has weights of its own, since it has neither relations nor parts of speech."""
    return Path(__file__).with_name("linear-weights.json" if is_linear else "weights.json")


@cache
def load_model(is_linear: bool) -> Model:
    return Model(**json.loads(get_weights_path(is_linear).read_bytes()))


@cache
def _sum_weights(names: tuple[str, ...], conditions: tuple[bool, ...], is_linear: bool) -> np.ndarray:
    tables = [load_model(is_linear).weights[name] for name, holds in zip(CONDITIONS, conditions, strict=True) if holds]
    return np.array([sum(table.get(name, 0.0) for table in tables) for name in names])


def score_candidates(candidates: Candidates) -> Scores:
    """Return the softmax over each candidate in each orientation, and over "no answer", whose logit is 0."""
    is_linear = candidates.question.corpus.catalog.is_linear
    parts = []
    for orientation in candidates.question.orientations:
        names, signals = compute_signals(candidates, orientation)
        weights = _sum_weights(tuple(names), tuple(list_conditions(candidates, orientation)), is_linear)
        parts.append(signals * weights[:, None])
    terms = np.array(parts)
    logits = terms.sum(axis=1)
    shift = logits.max(initial=0)
    exponentials = np.exp(logits - shift)
    return Scores(names, terms, exponentials / (exponentials.sum() + np.exp(-shift)))
