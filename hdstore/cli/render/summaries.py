"""Summaries of a store, and of what a command changed in it."""

from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from typing import Any, NamedTuple

from hdstore.metadata import format_value
from hdstore.results.listing import Listing, format_cell
from hdstore.results.report import Added, Removed, Report
from hdstore.results.sources import Source, StoredDocument
from hdstore.results.verification import Verification

_MAX_ITEM_COUNT = 20


def format_count(count: int, noun: str) -> str:
    """Return text such as "1 word" or "2,500 words"."""
    return f"{count:,} {noun}" if count == 1 else f"{count:,} {noun}s"


def format_items(items: Sequence[str]) -> Iterator[str]:
    """Yield an indented line for each of the first `_MAX_ITEM_COUNT` items, and the number omitted."""
    yield from (f"  {item}" for item in items[:_MAX_ITEM_COUNT])
    if len(items) > _MAX_ITEM_COUNT:
        yield f"  and {len(items) - _MAX_ITEM_COUNT:,} more"


def format_totals(sources: Sequence[Source | Added | Removed]) -> str:
    sentences = format_count(sum(source.sentences for source in sources), "sentence")
    tokens = format_count(sum(source.tokens for source in sources), "token")
    return f"{format_count(len(sources), 'source')}: {sentences}, {tokens}"


def format_source_sizes(sources: Sequence[Source | Removed]) -> Iterator[str]:
    return format_items([f"{source.name} ({format_count(source.sentences, 'sentence')})" for source in sources])


def format_report(report: Report) -> Iterator[str]:
    change_counts = Counter(added.how for added in report.added if added.how != "new")
    changes = "".join(f"; {count:,} {how}" for how, count in change_counts.items())
    yield f"Added {format_totals(report.added)}{changes}."
    if report.removed:
        yield f"Removed {format_totals(report.removed)}:"
        yield from format_source_sizes(report.removed)
    if report.renamed:
        yield f"Renamed {format_count(len(report.renamed), 'source')}:"
        yield from format_items([f"{renamed.old_name} -> {renamed.name}" for renamed in report.renamed])
    if unchanged_count := sum(skipped.reason == "unchanged" for skipped in report.skipped):
        yield f"Skipped {format_count(unchanged_count, 'unchanged file')}."
    if others := [f"{skipped.name}: {skipped.reason}" for skipped in report.skipped if skipped.reason != "unchanged"]:
        yield f"Skipped {format_count(len(others), 'file')}:"
        yield from format_items(others)
    if report.broken:
        yield f"Skipped {format_count(report.broken, 'broken tree')}."
    if report.wordless:
        yield f"Skipped {format_count(report.wordless, 'tree')} with no words, such as failed parses."


def format_removal(removed: Sequence[Source]) -> Iterator[str]:
    """A row with aliases and no sentences is a name whose sentences remain under those aliases."""
    yield f"Removed {format_totals(removed)}."
    if retained := [source for source in removed if not source.sentences and source.aliases]:
        yield f"The sentences of {format_count(len(retained), 'source')} remain under another name:"
        yield from format_items([f"{source.name} -> {', '.join(source.aliases)}" for source in retained])


class PropertyRow(NamedTuple):
    name: str
    value: Any


def list_properties(fields: Mapping[str, Any]) -> Listing[PropertyRow]:
    """Return a row for each field of a JSON object. A nested field is named `outer.inner`."""
    rows = []
    for name, value in fields.items():
        if isinstance(value, dict):
            rows += [PropertyRow(f"{name}.{key}", item) for key, item in value.items()]
        else:
            rows.append(PropertyRow(name, value))
    return Listing(rows, PropertyRow._fields)


def format_properties(properties: Listing[PropertyRow]) -> Iterator[str]:
    name_width = max((len(row.name) for row in properties), default=0)
    for name, value in properties:
        text = f"{value:,}" if type(value) is int and name != "seed" else format_cell(value)
        yield f"{name:<{name_width}} {text or 'none'}"


def format_document(document: StoredDocument) -> Iterator[str]:
    """Yield the id, the source and the metadata; then an empty line, and a line for each sentence."""
    yield f"id: {document.id}"
    yield f"source: {document.source}"
    if document.metadata:
        yield "metadata:"
        yield from (f"  {key}: {format_value(value)}" for key, value in document.metadata.items())
    yield ""
    yield from (sentence.text for sentence in document.sentences)


def format_verification(result: Verification) -> Iterator[str]:
    yield "damaged" if not result.ok else "repaired" if result.repaired else "ok"
    if result.fingerprint:
        yield f"fingerprint {result.fingerprint}"
