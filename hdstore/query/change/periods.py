"""Divides the values of a numeric or date metadata key into periods of equal length."""

from __future__ import annotations

import datetime
import itertools
import math
from collections import defaultdict
from collections.abc import Iterator, Mapping
from decimal import Decimal
from typing import Any, NamedTuple

import numpy as np

from hdstore.corpus.corpus import Corpus
from hdstore.corpus.document_index import MetadataColumn, get_document_index
from hdstore.corpus.ranges import TokenRanges
from hdstore.corpus.subcorpus import check_ordered_values, find_metadata_column
from hdstore.errors import ArgumentError
from hdstore.metadata import DOCUMENT_ID_KEY, Comparison, Conditions, Key, Scalar, make_key, pad_date

MAX_PERIOD_COUNT = 400
_MAX_DEFAULT_PERIOD_COUNT = 12  # of numbers or years
_MAX_DEFAULT_COUNTS = {"day": 31, "month": 36}
_YEARS_BY_NAME = {"year": 1, "decade": 10, "century": 100}
_YEAR_RANGE = (1000, 2200)  # a key whose integers are all in it is taken for years

Step = Decimal | str  # a width in the key's numbers or in years, "month" or "day"


class Interval(NamedTuple):
    label: str
    start: Scalar
    stop: Scalar  # exclusive
    ranges: TokenRanges

    def restrict_conditions(self, where: Conditions | None, key: str) -> dict[str, Any]:
        """Return `where` with the interval's bounds for `key`. A stricter bound of `where` stays."""
        test = (where or {}).get(key, {})
        operands = dict(test) if isinstance(test, Mapping) else {"$in": test}
        for name, bound in (("$gte", self.start), ("$lt", self.stop)):
            comparison = Comparison(name, bound, make_key(bound))
            if name not in operands or not comparison.matches_key(make_key(str(operands[name]))):
                operands[name] = bound
        return {**(where or {}), key: operands}


def parse_step(step: str | float | None) -> Step | None:
    if step is None or step in _MAX_DEFAULT_COUNTS:
        return None if step is None else str(step)
    width = make_key(str(_YEARS_BY_NAME.get(str(step), step)))
    if not (isinstance(width, Decimal) and 1e-12 <= width <= 1e18):
        names = ", ".join([*_MAX_DEFAULT_COUNTS, *_YEARS_BY_NAME])
        raise ArgumentError(f"step must be a positive number or one of {names}, not {step!r:.60}")
    return width


def list_time_keys(corpus: Corpus) -> list[str]:
    """Return the document keys that have several dates or years or, if there are none, several other numbers."""
    index = get_document_index(corpus)
    time_keys = []
    numeric_keys = []
    for name in index.list_keys():
        column = index.get_column(corpus, name, with_sentences=False)
        keys = [key for _, key in _list_ordered_keys(column, corpus.live_ranges)]
        if name != DOCUMENT_ID_KEY and len(set(keys)) > 1 and 2 * len(keys) > len(column.values):
            numeric_keys.append(name)
            if any(isinstance(key, tuple) for key in keys) or all(map(_is_year, keys)):
                time_keys.append(name)
    return time_keys or numeric_keys


def choose_time_key(corpus: Corpus) -> str:
    keys = list_time_keys(corpus)
    if not keys:
        raise ArgumentError("no metadata key of the documents has several numbers or ISO dates", "no_time_key")
    if len(keys) > 1:
        message = f"several metadata keys have numbers or dates: {', '.join(keys[:20])}"
        raise ArgumentError(message, "ambiguous_time_key", keys=keys)
    return keys[0]


def divide_text(corpus: Corpus, name: str, step: Step | None, within: TokenRanges) -> tuple[Step, list[Interval]]:
    """Return the step, and every interval from the first to the last value of the key `name` in `within`."""
    column = find_metadata_column(corpus, name)
    check_ordered_values(corpus, name, column)
    pairs = _list_ordered_keys(column, within)
    if not pairs:
        raise ArgumentError(f"no text of the subcorpus has a number or an ISO date for {name!r}", "empty_subcorpus")
    keys = {key for _, key in pairs}
    has_dates = any(isinstance(key, tuple) for key in keys)
    if isinstance(step, str) and not has_dates:
        raise ArgumentError(f"the step {step!r} needs ISO dates, but the values of {name!r} are numbers")
    step = step or _choose_step(keys)
    index_by_key = {key: _find_index(key, step) for key in keys}
    ids_by_index = defaultdict[int, list[int]](list)
    for id, key in pairs:
        if (index := index_by_key[key]) is not None:
            ids_by_index[index].append(id)
    first = min(ids_by_index)
    if (count := max(ids_by_index) + 1 - first) > MAX_PERIOD_COUNT:
        message = f"step={step} divides {name!r} into {count:,} periods; the limit is {MAX_PERIOD_COUNT}"
        raise ArgumentError(message, "too_many_periods")
    is_integral = all(map(_is_integral, keys))
    intervals = []
    for index in range(first, first + count):
        ranges = column.spans.select(column.match_spans(ids_by_index[index])).to_ranges().intersect(within)
        start, stop = (format_bound(bound, step) for bound in (index, index + 1))
        label = str(start)
        if isinstance(step, Decimal) and step > 1 and is_integral and _is_integral(step):
            label += f"..{int(stop) - 1}"
        intervals.append(Interval(label, start, stop, ranges))
    return step, intervals


def format_bound(index: int, step: Step) -> int | float | str:
    """Return the value at which the period `index` starts. The inverse of `_find_index`."""
    if isinstance(step, Decimal):
        return int(index * step) if _is_integral(index * step) else float(index * step)
    if step == "month":
        return f"{index // 12:04}-{index % 12 + 1:02}"
    return datetime.date.fromordinal(min(index, datetime.date.max.toordinal())).isoformat()


def _find_index(key: Key, step: Step) -> int | None:
    """Return the number of the period whose bounds, as conditions, match `key`; None if none does."""
    if isinstance(step, Decimal):
        return math.floor(_get_number(key) / step)
    if not (_is_integral(key) and datetime.MINYEAR <= _get_number(key) <= datetime.MAXYEAR):
        return None
    year, month, day = pad_date(key if isinstance(key, tuple) else (int(key),), 3)
    return 12 * year + month - 1 if step == "month" else datetime.date(year, month, day).toordinal()


def _choose_step(keys: set[Key]) -> Step:
    """Return the least usual step that gives few periods, and that is no finer than the values."""
    precision = min(len(key) if isinstance(key, tuple) else 1 for key in keys)
    steps: list[Step] = [name for name, length in (("day", 3), ("month", 2)) if precision >= length]
    numbers = list(map(_get_number, keys))
    exponent = (max(numbers) - min(numbers)).adjusted() - 2
    exponent = max(exponent, 0 if all(map(_is_integral, keys)) else -12)
    for step in itertools.chain(steps, _iter_round_numbers(exponent)):
        indexes = [_find_index(key, step) or 0 for key in keys]
        if max(indexes) - min(indexes) < _MAX_DEFAULT_COUNTS.get(str(step), _MAX_DEFAULT_PERIOD_COUNT):
            break
    return step


def _iter_round_numbers(first_exponent: int) -> Iterator[Decimal]:
    return (Decimal(10) ** exponent * digit for exponent in itertools.count(first_exponent) for digit in (1, 2, 5))


def _list_ordered_keys(column: MetadataColumn, within: TokenRanges) -> list[tuple[int, Key]]:
    """Return the id of each value that occurs in `within`, with each number or date in it."""
    is_present = np.zeros(len(column.table.values), bool)
    is_present[column.spans.ids[within.overlaps(column.starts, column.stops)]] = True
    return [(id, key) for id, key in column.table.ordered_keys if id < len(is_present) and is_present[id]]


def _get_number(key: Key) -> Decimal:
    """Return a number, or the year of a date."""
    return key if isinstance(key, Decimal) else Decimal(key[0])


def _is_integral(key: Key) -> bool:
    return _get_number(key) == int(_get_number(key))


def _is_year(key: Key) -> bool:
    return _is_integral(key) and _YEAR_RANGE[0] <= _get_number(key) <= _YEAR_RANGE[1]
