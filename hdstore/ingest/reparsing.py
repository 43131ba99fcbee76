"""The rules for parsing text that a store already has: as plain text, or from an interrupted import."""

from __future__ import annotations

from collections.abc import Sequence

from hdstore.corpus.block_table import iter_blocks
from hdstore.corpus.sources import SourceCatalog, SourceRow, check_scheme
from hdstore.errors import DamageError, SourceError
from hdstore.ingest.staging import Stamps
from hdstore.ingest.survey import FileSurvey
from hdstore.storage.snapshot import Snapshot

_MAX_LISTED_NAMES = 5


def list_stamps(snapshot: Snapshot, parser: str | None, replace: bool) -> Stamps:
    """Return the stamps that let a file be skipped. With `replace`, those of intact sources that `parser` produced."""
    catalog = SourceCatalog(snapshot)
    if not replace:
        return {row.name: row.stamp for row in catalog.names.values()}
    current_ids = {
        source.id
        for source in catalog.sources.values()
        if parser and source.parser == parser and not source.is_edited and _is_intact(snapshot, source)
    }
    return {row.name: row.stamp if row.source_id in current_ids else None for row in catalog.names.values()}


def check_plain_sources(catalog: SourceCatalog, surveys: Sequence[FileSurvey], replace: bool, mix: bool) -> bool:
    """Raise if parsing the surveyed text would be refused, or would leave plain text beside trees without `mix`.

    Return whether the import replaces all of the store's plain text.
    """
    linear_ids = {source.id for source in catalog.sources.values() if source.scheme == "linear" and source.token_count}
    linear_names = {row.name for row in catalog.names.values() if row.source_id in linear_ids}
    text_names = [name for survey in surveys for name in survey.text_names]
    covered_names = [name for name in text_names if name in linear_names]
    if covered_names and not replace:
        message = f"{covered_names[0]} is stored as plain text, without a parse"
        raise SourceError(message, "stored_as_plain_text", name=covered_names[0])
    if mix or not text_names:
        return False
    if not (replace and linear_names and (covered_names or "dependency" not in catalog.schemes)):
        if not replace or text_names[0] not in catalog.names:
            check_scheme(text_names[0], "dependency", catalog.schemes, mix)
        return False
    if remaining_names := sorted(linear_names.difference(covered_names)):
        for survey in surveys:
            if survey.error and any(name.startswith(survey.file.name) for name in remaining_names):
                raise survey.error
        listed = ", ".join(remaining_names[:_MAX_LISTED_NAMES])
        if len(remaining_names) > _MAX_LISTED_NAMES:
            listed += f" and {len(remaining_names) - _MAX_LISTED_NAMES:,} more"
        message = f"the inputs omit {len(remaining_names):,} source(s) of plain text, which would stay unparsed"
        raise SourceError(f"{message}: {listed}", "plain_text_remains", names=remaining_names)
    return True


def _is_intact(snapshot: Snapshot, source: SourceRow) -> bool:
    try:
        for stored in iter_blocks(snapshot, source):
            stored.block.unpack()
    except DamageError:
        return False
    return True
