"""The signals that describe a candidate x in one orientation of a : b :: c : x. Each is named `kind.signal`.

In a name, `_b` compares x with b, and `_ab` compares a with b. A mismatch is the absolute difference between a measure
of one pair and that of its parallel pair, such as (c, x) and (a, b).
"""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

import numpy as np

from hdstore.query.analogy.neighborhood import LinkTransfer
from hdstore.query.analogy.question import GIVEN_COUNT, Candidates, Orientation

Signals = dict[str, Any]  # an array with an element for each word of `Candidates`, or one number for all
_HALF_LINK_STRENGTH = 3  # a link of this strength has the reliability 0.5
_FEATURE_DECAY = 1.5  # one wrong value of a feature has the L1 distance 2
_SMOOTHING = 0.02  # added before a logarithm or a division


def compute_signals(candidates: Candidates) -> tuple[list[str], np.ndarray]:
    """Return the signals' names, and their values in the shape (orientations, signals, candidates)."""
    tables = [
        {
            f"{kind}.{name}": values
            for kind, compute in _SIGNAL_FUNCTIONS.items()
            for name, values in compute(candidates, orientation).items()
        }
        for orientation in candidates.question.orientations
    ]
    array = np.empty((len(tables), len(tables[0]), len(candidates.word_ids)), np.float32)
    for matrix, table in zip(array, tables, strict=True):
        for row, values in enumerate(table.values()):
            matrix[row] = values
    return list(tables[0]), array[:, :, GIVEN_COUNT:]


def _compute_reliability(transfer: LinkTransfer) -> float:
    return transfer.strength / (transfer.strength + _HALF_LINK_STRENGTH)


def _get_associations(candidates: Candidates, row: int, scope: str, count: int | None = None) -> np.ndarray:
    """Return the association of the given word in `row` with the first `count` words, by default all."""
    strengths = candidates.question.neighborhoods[row].associations[scope]
    return np.log1p(strengths.get_values(candidates.lemma_ids[:count]))


def _compute_relation_signals(candidates: Candidates, orientation: Orientation) -> Signals:
    links, distances = (
        np.log1p(transfer.lemma_scores.get_values(candidates.lemma_ids))
        for transfer in (orientation.relations, orientation.distances)
    )
    return {
        "link_share_of_best": links / (links[GIVEN_COUNT:].max(initial=0) or 1),
        "link_form_count": np.log1p(orientation.relations.word_counts.get_values(candidates.word_ids)),
        "distance_strength": distances,
        "distance_share_of_best": distances / (distances[GIVEN_COUNT:].max(initial=0) or 1),
        "distance_form_count": np.log1p(orientation.distances.word_counts.get_values(candidates.word_ids)),
    }


def _compute_cooccurrence_signals(candidates: Candidates, orientation: Orientation) -> Signals:
    b = orientation.b
    c = orientation.c
    return {
        "pmi_c": candidates.question.neighborhoods[c].compute_pmi(candidates.lemma_ids),
        "passage_c": _get_associations(candidates, c, "passage"),
        "direct_c": _get_associations(candidates, c, "direct"),
        "conjunct_b": _get_associations(candidates, b, "conjunct"),
        "conjunct_c": _get_associations(candidates, c, "conjunct"),
    }


def _measure_offset_cosine(cosines: np.ndarray, b: int, c: int) -> np.ndarray:
    """Return the cosine of x - c and b - a."""
    lengths = 2 * np.sqrt((1 + _SMOOTHING - cosines[0, b]) * (1 + _SMOOTHING - cosines[c]))
    return np.asarray((cosines[b] - cosines[0] - cosines[b, c] + cosines[0, c]) / lengths)


def _compute_similarity_signals(candidates: Candidates, orientation: Orientation) -> Signals:
    b = orientation.b
    c = orientation.c
    words = candidates.word_cosines
    lemmas = candidates.lemma_cosines
    return {
        "word_cosine_b": words[b],
        "word_cosine_c": words[c],
        "word_offset_cosine": _measure_offset_cosine(words, b, c),
        "lemma_cosine_b": lemmas[b],
        "lemma_offset_cosine": _measure_offset_cosine(lemmas, b, c),
        "lemma_cosine_c_mismatch": np.abs(lemmas[c] - lemmas[0, b]),
        "class_cosine_b": candidates.class_cosines[b],
        "class_cosine_c": candidates.class_cosines[c],
        "topic_cosine_c": candidates.topic_cosines[c],
        "neighbor_rank_c": candidates.neighbor_ranks[c],
    }


def _match_tags(candidates: Candidates, orientation: Orientation) -> np.ndarray:
    """Return the overlap with b's tags. For an inflection, FEATS refine the tags: a worse match of them reduces it."""
    is_form = candidates.shares_lemma[orientation.c] & (np.arange(len(candidates.texts)) >= GIVEN_COUNT)
    if not (candidates.shares_lemma[0, orientation.b] and is_form.any()):
        return candidates.tag_overlaps[orientation.b]
    shares = candidates.feature_shares
    expected = np.clip(shares[orientation.c] + shares[orientation.b] - shares[0], 0, 1)
    mismatches = np.abs(shares - expected).sum(axis=1)
    return candidates.tag_overlaps[orientation.b] * np.exp(
        -_FEATURE_DECAY * np.maximum(mismatches - mismatches[is_form].min(), 0)
    )


def _compute_tag_signals(candidates: Candidates, orientation: Orientation) -> Signals:
    b = orientation.b
    c = orientation.c
    tags = candidates.tag_overlaps
    tag_b = _match_tags(candidates, orientation)
    return {
        "log_tag_b": np.log(tag_b + _SMOOTHING),
        "parallel_tags": np.maximum(tag_b * tags[0, c], tags[c] * tags[0, b]),
        "pos_b": candidates.pos_overlaps[b],  # unlike tags, it compares across tag sets
        "capitalization_distance_b": np.abs(candidates.capital_shares - candidates.capital_shares[b]),
    }


def _compute_inflection_signals(candidates: Candidates, orientation: Orientation) -> Signals:
    shares_lemma = candidates.shares_lemma
    return {
        "lemma_c": shares_lemma[orientation.c],
        "lemma_c_with_tag_b": shares_lemma[orientation.c] * _match_tags(candidates, orientation),
    }


def _compute_affix_signals(candidates: Candidates, orientation: Orientation) -> Signals:
    texts = candidates.texts
    change = orientation.affix_change
    a = texts[0]
    b = texts[orientation.b]
    c = texts[orientation.c]
    ending = b[-2:]
    signals = {
        "stem_c": candidates.stem_shares[orientation.c],
        "ending_b": [text[-2:] == ending for text in texts],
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


def _compute_frequency_signals(candidates: Candidates, orientation: Orientation) -> Signals:
    frequency = candidates.question.neighborhoods[orientation.c].frequency
    return {"no_vector": ~candidates.has_vector, "rarity_c": frequency**-0.5}


def _compute_question_signals(candidates: Candidates, orientation: Orientation) -> Signals:
    """Return what relates the given words. It selects the signals that matter, and weighs against "no answer"."""
    b = orientation.b
    c = orientation.c
    origin, partner = (b, 0) if b in candidates.question.phrases else (0, b)  # a partner is known only by its lemma
    return {
        "exchanged": orientation.is_exchanged,
        "same_lemma_ab": candidates.texts[0] != candidates.texts[b] and candidates.shares_lemma[0, b],
        "affix_change_ab": orientation.affix_change is not None,
        "no_vectors": not candidates.has_vector[:GIVEN_COUNT].all(),
        "link_reliability": _compute_reliability(orientation.relations),
        "distance_reliability": _compute_reliability(orientation.distances),
        "pmi_ab": candidates.question.neighborhoods[origin].compute_pmi(candidates.lemma_ids[:GIVEN_COUNT])[partner],
        "passage_ab": _get_associations(candidates, origin, "passage", GIVEN_COUNT)[partner],
        "direct_ab": _get_associations(candidates, origin, "direct", GIVEN_COUNT)[partner],
        "conjunct_ab": _get_associations(candidates, origin, "conjunct", GIVEN_COUNT)[partner],
        "tag_ab": candidates.tag_overlaps[0, b],
        "pos_ac": candidates.pos_overlaps[0, c],
    }


_SIGNAL_FUNCTIONS: dict[str, Callable[[Candidates, Orientation], Signals]] = {
    "relation": _compute_relation_signals,
    "cooccurrence": _compute_cooccurrence_signals,
    "similarity": _compute_similarity_signals,
    "tags": _compute_tag_signals,
    "inflection": _compute_inflection_signals,
    "affix": _compute_affix_signals,
    "frequency": _compute_frequency_signals,
    "question": _compute_question_signals,
}
