"""Removes source names. A source's sentences go with its last name."""

from __future__ import annotations

from typing import NamedTuple

from hdstore.corpus.source_lookup import find_names
from hdstore.corpus.sources import SOURCE_NAMES, SOURCES, NameRow, SourceCatalog, SourceRow
from hdstore.ingest.editor import ContentEditor
from hdstore.results.sources import Source
from hdstore.storage.transaction import Transaction


class Removal(NamedTuple):
    names: list[NameRow]
    sources: list[SourceRow]  # those that keep no name
    rows: list[Source]  # for the user: each name, with the sentences that go with it and the aliases that stay

    @classmethod
    def from_queries(cls, catalog: SourceCatalog, queries: list[str]) -> Removal:
        names = find_names(catalog, queries, for_removal=True)
        sources = {}
        rows = []
        removed_names = {row.name for row in names}
        for name_row in names:
            row = catalog.describe_name(name_row)
            row = row._replace(aliases=tuple(alias for alias in row.aliases if alias not in removed_names))
            if row.aliases or name_row.source_id in sources:
                row = row._replace(sentences=0, tokens=0)
            else:
                sources[name_row.source_id] = catalog.sources[name_row.source_id]
            rows.append(row)
        return cls(names, list(sources.values()), rows)

    def apply(self, transaction: Transaction) -> None:
        transaction.delete_rows(SOURCE_NAMES, self.names)
        # An alias from format 0002 may have other lines or annotations, which its next import then stores.
        source_ids = {row.source_id for row in self.names}
        names = transaction.read_table(SOURCE_NAMES).values()
        transaction.save_rows(SOURCE_NAMES, [row._replace(stamp=None) for row in names if row.source_id in source_ids])
        if self.sources:
            token_count = sum(source.token_count for source in self.sources)
            with transaction.resources.progress.task("Subtracting", token_count) as advance:
                ContentEditor(transaction).remove_contents([source.id for source in self.sources], advance)
            transaction.delete_rows(SOURCES, self.sources)
