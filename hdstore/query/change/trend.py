"""A word's frequency, drift and neighbors in each period."""

from __future__ import annotations

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
from threadpoolctl import threadpool_limits

from hdstore.corpus.corpus import Corpus
from hdstore.corpus.ranges import TokenRanges
from hdstore.embeddings.manager import ThesaurusManager
from hdstore.embeddings.reduction import ReducedEncoder
from hdstore.embeddings.thesaurus import Thesaurus
from hdstore.embeddings.vocabulary import MIN_COUNT
from hdstore.errors import ArgumentError, TooLittleTextError
from hdstore.metadata import Conditions
from hdstore.query.change.contrast import Contrast, is_sampled, list_neighbors
from hdstore.query.change.periods import Step, choose_time_key, divide_text, format_bound
from hdstore.query.change.permutation import Difference, find_certain
from hdstore.query.change.rates import compute_count_interval, estimate_dispersion
from hdstore.query.sketch.headwords import Occurrences
from hdstore.query.usage import UsageQuery, require_occurrences
from hdstore.results.change import Period, Trend


class TrendQuery(NamedTuple):
    """The arguments of `Store.get_trend`."""

    usage: UsageQuery
    where: Conditions | None  # as given
    by: str | None
    step: Step | None
    neighbor_count: int


class _Timeline:
    """A word's occurrences, divided into periods."""

    def __init__(self, corpus: Corpus, query: TrendQuery) -> None:
        within = query.usage.subcorpus.compile(corpus) or corpus.live_ranges
        if not within.token_count:
            raise ArgumentError("the subcorpus has no sentences", "empty_subcorpus")
        self.key = choose_time_key(corpus) if query.by is None else query.by
        self.step, self.intervals = divide_text(corpus, self.key, query.step, within)
        self.occurrences = require_occurrences(corpus, query.usage, MIN_COUNT, "a trend")
        heads = self.occurrences.heads
        self.indexes = [_find_indexes(heads, interval.ranges) for interval in self.intervals]  # into `heads`
        is_dated = np.zeros(len(heads), bool)
        is_dated[np.concatenate(self.indexes)] = True
        self.undated_count = int((~is_dated).sum())
        if (count := len(heads) - self.undated_count) < MIN_COUNT:
            scope = f" in the text that has a number or a date for {self.key!r}"
            message = f"{query.usage.word!r} has frequency {count}{scope}; a trend requires at least {MIN_COUNT}"
            raise TooLittleTextError(message, "too_few_occurrences", word=query.usage.word, count=count)

    def sample_occurrences(self, indexes: np.ndarray, within: TokenRanges) -> Occurrences:
        indexes = indexes[is_sampled(self.occurrences.heads[indexes], len(indexes))]
        return self.occurrences._replace(members=self.occurrences.members[indexes], within=within)


def compute_trend(manager: ThesaurusManager, query: TrendQuery) -> Trend:
    with manager.open_thesaurus(lambda corpus: _Timeline(corpus, query)) as thesaurus, threadpool_limits(1, "blas"):
        corpus = thesaurus.corpus
        timeline = _Timeline(corpus, query)
        occurrences = timeline.occurrences
        if timeline.undated_count:
            corpus.report_notice(
                f"{timeline.undated_count:,} of the {len(occurrences.members):,} occurrences are in no period, because "
                f"their text has no number or ISO date for {timeline.key!r}"
            )
        drifts = list(_iter_drifts(thesaurus, timeline))
        is_certain = find_certain(np.array([drift.p_value if drift else 1.0 for drift in drifts]))
        trend = Trend([], Period._fields, len(drifts))
        columns = timeline.intervals, timeline.indexes, _iter_rates(corpus, timeline), drifts, is_certain
        for interval, indexes, rates, drift, has_changed in zip(*columns, strict=True):
            sample = timeline.sample_occurrences(indexes, interval.ranges)
            neighbors = list_neighbors(thesaurus, sample, query.neighbor_count) if len(indexes) >= MIN_COUNT else []
            where = interval.restrict_conditions(query.where, timeline.key)
            sizes = len(indexes), interval.ranges.token_count
            distance = drift.distance if drift else None
            trend.append(Period(interval.label, *sizes, *rates, distance, not has_changed, neighbors, where))
    trend.choices = [occurrences.describe_choice(query.usage.word)]
    trend.word = occurrences.word
    trend.tag = occurrences.tag
    trend.exact = occurrences.exact
    trend.by = timeline.key
    trend.step = timeline.step if isinstance(timeline.step, str) else format_bound(1, timeline.step)
    return trend


def _find_indexes(sorted_token_ids: np.ndarray, ranges: TokenRanges) -> np.ndarray:
    """Return the indexes of the tokens in `ranges`."""
    return TokenRanges(*np.searchsorted(sorted_token_ids, [ranges.starts, ranges.stops])).expand()


def _iter_rates(corpus: Corpus, timeline: _Timeline) -> Iterator[tuple[float | None, float | None, float | None]]:
    """Yield each period's rate per million tokens, and its bounds."""
    counts = list(map(len, timeline.indexes))
    dispersions = [
        estimate_dispersion(corpus, interval.ranges, timeline.occurrences.heads[indexes])
        for interval, indexes in zip(timeline.intervals, timeline.indexes, strict=True)
    ]
    mean_ratio = float(np.average([dispersion.ratio for dispersion in dispersions], weights=counts))
    for interval, count, dispersion in zip(timeline.intervals, counts, dispersions, strict=True):
        if not interval.ranges.token_count:
            yield None, None, None
            continue
        if count < MIN_COUNT * mean_ratio:  # so few bursts do not show their own size
            dispersion = dispersion._replace(ratio=max(dispersion.ratio, mean_ratio))
        low, high = compute_count_interval(count, dispersion)
        scale = 1e6 / interval.ranges.token_count
        yield count * scale, low * scale, high * scale


def _iter_drifts(thesaurus: Thesaurus, timeline: _Timeline) -> Iterator[Difference | None]:
    """Yield each period's difference from all earlier ones, or None if either side has too few occurrences."""
    corpus = thesaurus.corpus
    encoder = ReducedEncoder(thesaurus.context_space)
    earlier = TokenRanges([], [])
    labels = []
    for interval, indexes in zip(timeline.intervals, timeline.indexes, strict=True):
        earlier = earlier.subtract(interval.ranges)  # a list of values can put a text in several periods
        earlier_indexes = _find_indexes(timeline.occurrences.heads, earlier)
        if min(len(indexes), len(earlier_indexes)) < MIN_COUNT:
            yield None
        else:
            contrast = Contrast(corpus, (interval.ranges, earlier))
            samples = [
                timeline.sample_occurrences(*side).members
                for side in ((indexes, interval.ranges), (earlier_indexes, earlier))
            ]
            groups = np.repeat([0, 1], list(map(len, samples)))
            yield contrast.compare_words(encoder, np.concatenate(samples), groups)[0]
            labels += [interval.label] if contrast.passage_tokens else []
        ranges = interval.ranges
        earlier = TokenRanges(np.append(earlier.starts, ranges.starts), np.append(earlier.stops, ranges.stops))
    if labels:
        periods = ", ".join(labels) if len(labels) <= 3 else f"{len(labels)} periods"
        corpus.report_notice(f"the documents are too few for the drift of {periods}, so passages are compared")
