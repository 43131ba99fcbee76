"""Subcorpora: a filter on sources and metadata, which compiles to token ranges."""

from __future__ import annotations

import difflib
from dataclasses import dataclass

import numpy as np

from hdstore.corpus.corpus import Corpus
from hdstore.corpus.document_index import MetadataColumn, get_document_index, get_metadata_column
from hdstore.corpus.ranges import TokenRanges
from hdstore.corpus.source_lookup import find_names
from hdstore.errors import ArgumentError
from hdstore.metadata import EQUALITY_OPERATORS, Comparison, Condition, Conditions, compile_conditions, format_value
from hdstore.parameters import Paths, list_strings

_MAX_SUGGESTED_FROM = 20_000  # values that are compared with a mistyped one
_MAX_NAMED_VALUES = 3  # of one condition


@dataclass(frozen=True)
class Subcorpus:
    """The sentences that are in any of `sources` and that meet every one of `conditions`, or else all the others."""

    sources: tuple[str, ...] | None = None
    conditions: tuple[Condition, ...] = ()
    is_complement: bool = False

    @classmethod
    def from_arguments(
        cls, source: Paths | None = None, where: Conditions | None = None, outside: bool = False
    ) -> Subcorpus:
        """Validate these arguments of a query. An iterator in `source` or `where` is read once, here."""
        if outside and source is None and not where:
            raise ArgumentError("outside needs a subcorpus: source or where")
        sources = None if source is None else tuple(list_strings("source", source))
        return cls(sources, compile_conditions(where or {}), outside)

    def find_source_ids(self, corpus: Corpus) -> list[int]:
        if self.sources is None:
            return sorted(corpus.catalog.sources)
        return list(dict.fromkeys(row.source_id for row in find_names(corpus.catalog, self.sources)))

    def compile(self, corpus: Corpus) -> TokenRanges | None:
        """Return None for the whole corpus. An unknown source or key raises; a value that no text has gets a notice."""
        ranges = None if self.sources is None else corpus.extents.get_source_ranges(self.find_source_ids(corpus))
        for condition in self.conditions:
            matching = _select_ranges(corpus, condition)
            ranges = matching if ranges is None else ranges.intersect(matching)
        return corpus.live_ranges.subtract(ranges) if ranges is not None and self.is_complement else ranges


def find_metadata_column(corpus: Corpus, key: str) -> MetadataColumn:
    """Return a key's column. Raise `ArgumentError`, with similar keys, if no text has it."""
    if column := get_metadata_column(corpus, key):
        return column
    keys = get_document_index(corpus).list_keys()
    shown = difflib.get_close_matches(key, keys) or keys[:20]
    message = f"no document or sentence has the metadata key {key!r}"
    if shown:
        message += f"; {'the' if len(shown) == len(keys) else 'some'} document keys: {', '.join(shown)}"
    raise ArgumentError(message, "unknown_metadata_key", key=key, keys=shown)


def check_ordered_values(corpus: Corpus, key: str, column: MetadataColumn) -> None:
    """Raise `ArgumentError` if a range can match no value of `column`. Report values such as 1,25, which it skips."""
    table = column.table
    is_present = np.zeros(len(table.values), bool)
    is_present[column.spans.ids] = True
    if not any(is_present[id] for id, _ in table.ordered_keys):
        message = f"the values of {key!r}, such as {column.values[0]!r}, are neither numbers nor ISO dates"
        raise ArgumentError(message, "unordered_key", key=key)
    if (id := next((id for id in table.unparsed_ids if is_present[id]), None)) is not None:
        example = format_value(table.values[id])
        corpus.report_notice(
            f"some values of {key!r}, such as {example!r:.60}, are neither numbers nor ISO dates, and are in no range"
        )


def _select_ranges(corpus: Corpus, condition: Condition) -> TokenRanges:
    column = find_metadata_column(corpus, condition.key)
    if any(comparisons[0].operator not in EQUALITY_OPERATORS for comparisons in condition.alternatives):
        check_ordered_values(corpus, condition.key, column)
    ids_by_alternative = [column.table.find_ids(comparisons) for comparisons in condition.alternatives]
    is_match = column.match_spans([id for ids in ids_by_alternative for id in ids])
    if len(ids_by_alternative) > 1 or not is_match.any():
        is_present = np.zeros(len(column.table.values), bool)
        is_present[column.spans.ids] = True
        unmatched = [
            comparisons[0]
            for comparisons, ids in zip(condition.alternatives, ids_by_alternative, strict=True)
            if comparisons[0].operator in EQUALITY_OPERATORS and not is_present[ids].any()
        ]
        _report_unknown_values(corpus, condition.key, column, unmatched)
    ranges = TokenRanges.from_sorted(column.starts[is_match], column.stops[is_match])
    return corpus.live_ranges.subtract(ranges) if condition.is_negated else ranges


def _report_unknown_values(corpus: Corpus, key: str, column: MetadataColumn, comparisons: list[Comparison]) -> None:
    for comparison in comparisons[:_MAX_NAMED_VALUES]:
        text = format_value(comparison.value)
        values = (column.table.values[id] for id in np.unique(column.spans.ids)[:_MAX_SUGGESTED_FROM].tolist())
        elements = (element for value in values for element in (value if isinstance(value, list) else [value]))
        by_lowercase = {label.lower(): label for label in map(format_value, elements)}
        close = [by_lowercase[label] for label in difflib.get_close_matches(text.lower(), by_lowercase)]
        message = f"no text has {key}={text}"
        if close or len(by_lowercase) <= 8:
            message += f"; {'close' if close else 'its'} values: {', '.join(close or sorted(by_lowercase.values()))}"
        corpus.report_notice(message)
    if len(comparisons) > _MAX_NAMED_VALUES:
        corpus.report_notice(f"no text has {len(comparisons) - _MAX_NAMED_VALUES:,} more of the values of {key}")
