"""The methods of `Store` that change or maintain it."""

import io
import os
from contextlib import ExitStack, closing
from dataclasses import replace as replace_fields
from typing import IO, Annotated, Any

from hdstore.errors import ArgumentError, DamageError
from hdstore.maintenance.lifecycle import open_database
from hdstore.metadata import Metadata, normalize_metadata
from hdstore.parameters import Encoding, Parameter, PathLike, Paths, list_strings, publish
from hdstore.readers.options import Format, Pipeline, ReadOptions, SentencePerLine, SkipBad, StripHtml, TextField
from hdstore.readers.paths import InputFile, find_input_files
from hdstore.results.listing import Listing
from hdstore.results.report import Report
from hdstore.results.sources import Source
from hdstore.results.verification import Verification
from hdstore.storage.directory import resolve_path
from hdstore.store.base import Mix, StoreBase

DocumentMetadata = Annotated[Metadata | None, Parameter("Metadata for every document.", single_valued=True)]
MetadataPattern = Annotated[
    str | None,
    Parameter(
        "A pattern for the end of each file's path, whose fields become metadata, as in {genre}/{year}-*.txt.",
        metavar="PATTERN",
    ),
]


class WritingMethods(StoreBase):
    @publish(
        command="import",
        examples=[
            "words.hd wsj/ brown.mrg.gz --metadata genre=news",
            "words.hd books/ --language en",
            "words.hd books/ --parse en_core_web_sm --replace",
            "words.hd speeches/ --metadata-from '{year}-{speaker}.txt'",
            "words.hd - --name news < news.conllu",
        ],
    )
    def import_files(
        self,
        paths: Annotated[Paths, Parameter("Files, directories or archives.", metavar="PATH...")],
        skip_bad: SkipBad = False,
        *,
        replace: Annotated[bool, Parameter("Replace the stored version of a file.")] = False,
        format: Format = None,
        encoding: Encoding = "utf-8",
        name: Annotated[str | None, Parameter("The source's name, for a single input.")] = None,
        parse: Pipeline = None,
        sentence_per_line: SentencePerLine = False,
        text_field: TextField = None,
        strip_html: StripHtml = False,
        metadata: DocumentMetadata = None,
        metadata_from: MetadataPattern = None,
        mix: Mix = False,
        scheduler: Annotated[
            Any, Parameter("Distribute the work over a Dask cluster: its address or `Client`.", metavar="ADDRESS")
        ] = None,
    ) -> Report:
        """Store plain text or treebanks. Each file becomes visible whole or not at all."""
        from hdstore.ingest.executors import open_executor
        from hdstore.ingest.files import FileImport
        from hdstore.ingest.metadata import check_assignable
        from hdstore.ingest.staging import StagingOptions
        from hdstore.ingest.text_reading import explain_missing_pipeline, resolve_text_options
        from hdstore.readers.members import contains_treebank
        from hdstore.readers.name_patterns import NamePattern

        read_options = ReadOptions(format, encoding, skip_bad, parse, sentence_per_line, text_field, strip_html)
        paths = list_strings("paths", paths)
        inputs = find_input_files(paths)
        files = [file for file in inputs if isinstance(file, InputFile)]
        if read_options.reads_text or not contains_treebank(files, read_options):
            read_options = resolve_text_options(self._database, read_options, mix)
        pattern = None if metadata_from is None else NamePattern(metadata_from)
        options = StagingOptions(read_options, name, None, normalize_metadata(metadata), pattern)
        pattern_keys = dict.fromkeys(pattern.keys if pattern else ())
        check_assignable(options.metadata | pattern_keys)
        if shared_keys := sorted(options.metadata.keys() & pattern_keys):
            raise ArgumentError(f"the metadata key {shared_keys[0]!r} is also a field of the file name pattern")
        with open_executor(scheduler, self._database.resources) as executor, explain_missing_pipeline(self._database):
            try:
                report = FileImport(self._database, executor, options, replace, mix).run(inputs)
            except DamageError:
                from hdstore.maintenance.rebuild import repair_for_replacement

                if not replace:
                    raise
                repair_for_replacement(self._database, paths if name is None else [name])
                report = FileImport(self._database, executor, options, replace, mix).run(inputs)
        return self._finish_import(report)

    @publish()
    def import_stream(
        self,
        stream: Annotated[IO[bytes], Parameter("A binary file object.")],
        name: Annotated[str, Parameter("The name of the feed.")],
        *,
        skip_bad: SkipBad = False,
        format: Format = None,
        encoding: Encoding = "utf-8",
        parse: Pipeline = None,
        sentence_per_line: SentencePerLine = False,
        text_field: TextField = None,
        strip_html: StripHtml = False,
        metadata: DocumentMetadata = None,
        mix: Mix = False,
    ) -> Report:
        """Append a stream to a feed, committing as the sentences arrive."""
        from hdstore.ingest.feeds import Feed
        from hdstore.ingest.streams import import_stream
        from hdstore.ingest.text_reading import explain_missing_pipeline, resolve_text_options

        if isinstance(stream, io.TextIOBase) or not hasattr(stream, "read"):
            raise ArgumentError(f"stream must be a binary file object, not {type(stream).__name__}")
        options = ReadOptions(format, encoding, skip_bad, parse, sentence_per_line, text_field, strip_html)
        options = resolve_text_options(self._database, options, mix)
        feed = Feed(self._database, name, mix, normalize_metadata(metadata))
        with explain_missing_pipeline(self._database):
            report = import_stream(self._database, feed, name, stream, options)
        return self._finish_import(report)

    @publish()
    def add(
        self,
        trees: Annotated[
            Any, Parameter("Trees or text as strings, `Sentence`s, NLTK trees, or spaCy Docs; one or a list.")
        ],
        source: Annotated[str, Parameter("The name of the feed.")] = "added",
        *,
        format: Format = None,
        parse: Pipeline = None,
        strip_html: StripHtml = False,
        skip_bad: SkipBad = False,
        mix: Mix = False,
        metadata: Annotated[Metadata | None, Parameter("The sentences form a document with this metadata.")] = None,
    ) -> Report:
        """Append sentences to a feed, in one durable commit.

        A string is plain text with `format="text"` or `parse`, and otherwise only in a store that already has text.
        """
        from hdstore.ingest.feeds import Feed
        from hdstore.ingest.text_reading import explain_missing_pipeline, has_raw_text
        from hdstore.readers.objects import TextReader, read_objects
        from hdstore.readers.options import ErrorLog

        feed = Feed(self._database, source, mix, normalize_metadata(metadata))
        error_log = ErrorLog(skip_bad)

        def get_text_options() -> ReadOptions | None:
            is_accepted = format or strip_html or parse is not None or has_raw_text(self._database)
            return self._get_text_options(parse, mix, strip_html=strip_html) if is_accepted else None

        text_reader = TextReader(get_text_options)
        with explain_missing_pipeline(self._database):
            feed.append(read_objects(trees, source, format, error_log, text_reader), text_reader.get_parser)
        if feed.last_commit:
            self._thesaurus.refresh_after_edit(feed.last_commit)
        return replace_fields(error_log.report, added=feed.added)

    @publish(command="remove", examples=["words.hd wsj/00"])
    def remove(
        self,
        *sources: Annotated[
            Paths, Parameter("A source's name, any path to its file, or a directory.", metavar="SOURCE...")
        ],
    ) -> Listing[Source]:
        """Remove sources from every count, list and search.

        A row's `sentences` is 0 if they stay under another name.
        """
        from hdstore.maintenance.rebuild import remove_sources

        removal = remove_sources(self._database, list_strings("sources", sources))
        self._thesaurus.refresh_after_removal()
        return Listing(removal.rows, Source._fields)

    @publish(command="merge", examples=["words.hd news.hd fiction.hd"])
    def merge(
        self,
        *others: Annotated[Paths | StoreBase, Parameter("Stores with the same settings.", metavar="OTHER...")],
        prefix: Annotated[str | None, Parameter("A prefix for the names of their sources.")] = "",
        mix: Mix = False,
    ) -> Report:
        """Add other stores to this one, in one commit. They are left unchanged."""
        from hdstore.ingest.merge import merge_stores

        with ExitStack() as stack:
            databases = [
                stack.enter_context(closing(open_database(directory, self._database.resources, may_upgrade=False)))
                for directory in dict.fromkeys(map(resolve_path, _list_store_paths(others)))
            ]
            report = merge_stores(self._database, databases, prefix or "", mix)
        return self._finish_import(report)

    @publish(command="reindex", examples=["words.hd --full"])
    def reindex(self, full: Annotated[bool, Parameter("Rebuild them from scratch.")] = False) -> None:
        """Update the indexes and the thesaurus on disk, ahead of queries."""
        self._database.check_writable()
        self._get_word_index().save_segments(rebuild=full)
        self._thesaurus.refresh(full)

    @publish(command="verify", examples=["words.hd --deep"])
    def verify(
        self,
        deep: Annotated[bool, Parameter("Also derive everything again from the sentences, and compare.")] = False,
        repair: Annotated[bool, Parameter("Rebuild damaged data from the sentences.")] = False,
    ) -> Verification:
        """Check the catalog and every checksum, and compute the fingerprint."""
        from hdstore.maintenance.verification import verify_store

        return verify_store(self._database, deep, repair)

    @publish(command="compact", examples=["words.hd"])
    def compact(self) -> None:
        """Release unused disk space, and erase removed text from every file."""
        from hdstore.maintenance.compaction import compact_store

        with self._thesaurus.replace_purged_files():
            compact_store(self._database)

    @publish(command="backup", examples=["words.hd /backups/words.hd"])
    def backup(self, destination: Annotated[PathLike, Parameter("A new or empty directory.", metavar="DEST")]) -> None:
        """Make a consistent copy of one commit. Writers are not blocked."""
        from hdstore.maintenance.compaction import back_up_store

        back_up_store(self._database, resolve_path(destination))

    def _finish_import(self, report: Report) -> Report:
        """Run what follows a bulk addition of sentences."""
        from hdstore.ingest.text_reading import report_missing_lemmatizer

        report_missing_lemmatizer(self._database, report)
        self._thesaurus.refresh_after_import()
        return report


def _list_store_paths(stores: Any) -> list[str]:
    if isinstance(stores, StoreBase):
        stores._database.check_current()
        return [str(stores.path)]
    if isinstance(stores, str | bytes | os.PathLike) or not hasattr(stores, "__iter__"):
        return list_strings("others", stores)
    return [path for store in stores for path in _list_store_paths(store)]
