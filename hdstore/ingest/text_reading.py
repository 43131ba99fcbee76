"""Decides how a store reads raw text: as linear sentences, by the pipeline of its earlier text, or not at all."""

from __future__ import annotations

import importlib.metadata
from collections.abc import Iterable
from dataclasses import replace

from hdstore.corpus.corpus import Corpus
from hdstore.errors import ArgumentError
from hdstore.readers.options import ReadOptions
from hdstore.readers.plain_text import has_lemmatizer
from hdstore.storage.database import Database


def resolve_text_options(database: Database, options: ReadOptions, mix: bool = False) -> ReadOptions:
    """Return `options` with the store's way of reading text. Raise if they request text and the store has none."""
    options = replace(options, language=database.settings.language)
    if options.parse:
        return options
    with database.read_snapshot() as snapshot:
        catalog = Corpus(snapshot).catalog
    parsers = [source.parser for source in catalog.list_sources() if source.parser]
    if pipeline := _find_pipeline(parsers):
        return replace(options, parse=pipeline, reads_text=True)
    if "linear" in catalog.schemes or not catalog.schemes or (mix and options.reads_text):
        return replace(options, reads_text=True)
    if options.reads_text:
        raise ArgumentError("the store has trees, so plain text requires a spaCy pipeline", "needs_pipeline")
    return options


def has_raw_text(database: Database) -> bool:
    """Return whether any stored sentence was read from raw text."""
    with database.read_snapshot() as snapshot:
        sources = Corpus(snapshot).catalog.list_sources()
    return any(source.parser or source.scheme == "linear" for source in sources)


def report_missing_lemmatizer(database: Database, added_names: Iterable[str]) -> None:
    """Send a notice if plain text was just added in a language whose lemmas are unknown."""
    language = database.settings.language
    with database.read_snapshot() as snapshot:
        catalog = Corpus(snapshot).catalog
    rows = filter(None, map(catalog.names.get, added_names))
    has_plain_text = any(catalog.sources[row.source_id].scheme == "linear" for row in rows)
    if language and has_plain_text and not has_lemmatizer(language):
        database.resources.progress.notice(f"no lemmas are available for the language {language!r}")


def _find_pipeline(recorded_parsers: list[str]) -> str | None:
    """Return the latest of the recorded parsers that is an installed spaCy package.

    A recorded name is never used as a path, so a store cannot make a process load code that its user did not install.
    """
    entries = importlib.metadata.entry_points(group="spacy_models") if recorded_parsers else ()
    installed = {entry.name for entry in entries}
    names = [name for parser in recorded_parsers if (name := parser.partition(" ")[0]) in installed]
    return names[-1] if names else None
