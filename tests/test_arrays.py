from collections import Counter

import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from hdstore.arrays import rank_top, sample_evenly, select_top, sum_by_id

SCORES = st.lists(st.integers(-3, 8), max_size=30)
COUNTS = st.none() | st.integers(1, 35)


@given(SCORES, st.booleans())
def test_sum_by_id_equals_a_counter(ids, is_weighted):
    weights = list(range(len(ids))) if is_weighted else [1] * len(ids)
    expected = Counter()
    for id, weight in zip(ids, weights, strict=True):
        expected[id] += weight
    sums = sum_by_id(np.array(ids, np.int32), np.array(weights, np.int64) if is_weighted else None)
    assert list(zip(sums.ids.tolist(), sums.values.tolist(), strict=True)) == sorted(expected.items())
    assert sums.get_values(np.arange(-5, 10)).tolist() == [expected[id] for id in range(-5, 10)]


@given(SCORES, COUNTS)
def test_rank_top_equals_a_full_sort(scores, count):
    keys = [str(index * 7 % 31) for index in range(len(scores))]
    expected = sorted(range(len(scores)), key=lambda index: (-scores[index], keys[index]))[:count]
    assert rank_top(np.array(scores), count, lambda indexes: [keys[index] for index in indexes]).tolist() == expected


@given(SCORES, st.integers(1, 35))
def test_select_top_without_ties_keeps_the_scores_whose_whole_tie_fits(scores, count):
    expected = [index for index, score in enumerate(scores) if sum(other >= score for other in scores) <= count]
    expected = expected or [index for index, score in enumerate(scores) if score == max(scores)][:count]
    assert select_top(np.array(scores), count, keep_ties=False).tolist() == expected


@given(st.integers(0, 100), st.integers(0, 120))
def test_an_even_sample_has_gaps_that_differ_by_at_most_one(length, max_count):
    sample = sample_evenly(np.arange(length), max_count)
    gaps = np.diff(sample, append=length)
    assert len(sample) == min(length, max_count)
    assert not len(sample) or 1 <= gaps.min() >= gaps.max() - 1
