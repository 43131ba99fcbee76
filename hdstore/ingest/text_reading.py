"""Decides how a store reads raw text: as linear sentences, by the pipeline of its earlier text, or not at all."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace

from hdstore.corpus.corpus import Corpus
from hdstore.corpus.sources import SourceCatalog
from hdstore.errors import ArgumentError, HdstoreError
from hdstore.ingest.pipeline_registry import find_pipeline, register_pipeline
from hdstore.readers.options import ReadOptions
from hdstore.readers.plain_text import has_lemmatizer
from hdstore.results.report import Report
from hdstore.storage.database import Database


def resolve_text_options(
    database: Database, options: ReadOptions, mix: bool = False, is_query: bool = False
) -> ReadOptions:
    """Return `options` with the store's way of reading text. Raise if they request text and the store has none.

    A query's pipeline never supersedes the one that parsed the store's text.
    """
    options = replace(options, language=database.settings.language)
    if options.parse:
        register_pipeline(database.path, options.parse, overwrite=not is_query)
        return options
    catalog = _read_catalog(database)
    parsers = _list_parsers(catalog)
    for parser in parsers:
        if pipeline := find_pipeline(database.path, parser):
            return replace(options, parse=pipeline, reads_text=True)
    if not catalog.schemes or ("linear" in catalog.schemes and not parsers) or (mix and options.reads_text):
        return replace(options, reads_text=True)
    if options.reads_text:
        with explain_missing_pipeline(database):
            raise ArgumentError("the store has trees, so plain text requires a spaCy pipeline", "needs_pipeline")
    return options


@contextmanager
def explain_missing_pipeline(database: Database) -> Iterator[None]:
    """Give an error about a missing pipeline the store's `language` and `parser`, from which its hint follows."""
    try:
        yield
    except HdstoreError as error:
        if error.code in ("needs_pipeline", "pipeline_not_found") and "parser" not in error.values:
            parser = next(iter(_list_parsers(_read_catalog(database))), None)
            error.values |= {"language": database.settings.language, "parser": parser}
            if parser and error.code == "needs_pipeline" and not find_pipeline(database.path, parser):
                error.message += f"; the pipeline {parser!r}, which parsed the store's text, is not available"
                error.args = (error.message,)
        raise


def has_raw_text(database: Database) -> bool:
    """Return whether any stored sentence was read from raw text."""
    sources = _read_catalog(database).list_sources()
    return any(source.parser or source.scheme == "linear" for source in sources)


def report_missing_lemmatizer(database: Database, report: Report) -> None:
    """Send a notice if plain text was just added in a language whose lemmas are unknown."""
    language = database.settings.language
    if not language:
        return
    catalog = _read_catalog(database)
    if report.has_plain_text(map(catalog.describe_name, catalog.names.values())) and not has_lemmatizer(language):
        database.resources.progress.notice(f"no lemmas are available for the language {language!r}")


def report_html(database: Database, name: str, line: int) -> None:
    database.resources.progress.notice(
        f"{name}, line {line}: the text contains HTML, which is stored as words; "
        "to remove it, import with --strip-html (in Python, strip_html=True)"
    )


def _read_catalog(database: Database) -> SourceCatalog:
    with database.read_snapshot() as snapshot:
        return Corpus(snapshot).catalog


def _list_parsers(catalog: SourceCatalog) -> list[str]:
    """Return the distinct recorded parsers, from the latest source to the earliest."""
    return list(dict.fromkeys(source.parser for source in reversed(catalog.list_sources()) if source.parser))
