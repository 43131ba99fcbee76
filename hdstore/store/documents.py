"""The methods of `Store` that write and read single documents."""

from collections.abc import Iterable, Mapping
from contextlib import closing
from typing import Annotated, Any

from hdstore.corpus.subcorpus import Subcorpus
from hdstore.errors import ArgumentError, HdstoreError
from hdstore.metadata import Metadata, normalize_metadata, parse_document_id
from hdstore.parameters import PYTHON_ONLY, Encoding, Parameter, PathLike, Paths, Strings, list_strings, publish
from hdstore.query import summary
from hdstore.readers.options import Pipeline, StripHtml, TextField
from hdstore.results.sources import StoredDocument, Upserted
from hdstore.store.base import Mix, StoreBase, Where

IdSources = Annotated[
    Paths | None, Parameter("The document's source; it is required if several have the id.", metavar="SOURCE")
]
UpsertSource = Annotated[
    str | None,
    Parameter(
        "The feed or imported file that holds the documents.", default_text="the feed `documents`", metavar="SOURCE"
    ),
]
IdColumn = Annotated[
    str | None,
    Parameter(
        "The heading of the table's column of document ids or sources.",
        default_text="the column whose cells the store has",
        metavar="NAME",
    ),
]
SkipUnknown = Annotated[bool, Parameter("Skip the table's rows whose document or source the store lacks.")]


class DocumentMethods(StoreBase):
    @publish()
    def upsert_documents(
        self,
        documents: Annotated[
            Iterable[Mapping[str, Any]] | Mapping[str, Any],
            Parameter("Records, each with an `id`, either `text` or `trees` (what `add` takes), and any `metadata`."),
        ],
        source: UpsertSource = None,
        *,
        parse: Pipeline = None,
        strip_html: StripHtml = False,
        mix: Mix = False,
    ) -> Upserted:
        """Add documents, or replace the text and metadata of those with the same ids, in one durable commit.

        An invalid record rejects the whole call. The result has the counts `added`, `updated` and `unchanged`.
        """
        from hdstore.ingest.documents import upsert_documents
        from hdstore.ingest.text_reading import explain_missing_pipeline
        from hdstore.readers.objects import TextReader

        text_reader = TextReader(lambda: self._get_text_options(parse, mix, strip_html=strip_html))
        with explain_missing_pipeline(self._database):
            counts, commit = upsert_documents(self._database, documents, source, text_reader, mix)
        if commit:
            self._thesaurus.refresh_after_edit(commit)
        return counts

    @publish(command="upsert", examples=["words.hd notes.jsonl", "words.hd - --source news < news.conllu"])
    def upsert_file(
        self,
        path: Annotated[
            PathLike,
            Parameter(
                "Records with an id, and text or trees: JSON Lines, a JSON array, CSV or TSV. Other fields are "
                "metadata. Or CoNLL-U with document ids. It may be compressed, or - for standard input.",
                metavar="FILE",
            ),
        ],
        source: UpsertSource = None,
        *,
        id_field: Annotated[
            str | None, Parameter("The field that has a record's id.", default_text="id", metavar="NAME")
        ] = None,
        text_field: TextField = None,
        encoding: Encoding = "utf-8",
        parse: Pipeline = None,
        strip_html: StripHtml = False,
        mix: Mix = False,
    ) -> Upserted:
        """Add the documents of a file, or replace those with the same ids, in one durable commit.

        An invalid record rejects the whole file, with its line and the cause.
        """
        from hdstore.readers.record_files import RecordFile

        with closing(RecordFile(path, encoding, id_field, text_field)) as file:
            source, records = file.read_records(source)
            try:
                return self.upsert_documents(records, source, parse=parse, strip_html=strip_html, mix=mix)
            except HdstoreError as error:
                raise file.locate_error(error) from error.__cause__

    @publish(command="get", endpoint="document", examples=["words.hd d3 --json"])
    def get_document(
        self, id: Annotated[Any, Parameter("The document's id.")], *, source: IdSources = None
    ) -> StoredDocument:
        """Return a document's text, metadata, source and sentences."""

        with self._read_corpus() as corpus:
            return summary.load_document(corpus, parse_document_id(id), Subcorpus.from_arguments(source))

    @publish(command="delete", examples=["words.hd d3 d4", "words.hd --where 'year<2000'"])
    def delete_documents(
        self,
        ids: Annotated[Strings | None, Parameter("The documents' ids.", is_argument=True, metavar="ID...")] = None,
        *,
        where: Where = None,
        source: IdSources = None,
    ) -> int:
        """Delete documents by id, by metadata, or by both, in one durable commit.

        Returns the number of documents deleted. An id that the store lacks is not an error.
        """
        from hdstore.ingest.documents import delete_documents

        parsed_ids = None if ids is None else list(map(parse_document_id, [ids] if isinstance(ids, str) else ids))
        count, commit = delete_documents(self._database, parsed_ids, Subcorpus.from_arguments(source, where))
        if commit:
            self._thesaurus.refresh_after_edit(commit)
        return count

    @publish(
        command="set-metadata",
        examples=[
            "words.hd wsj/ genre=news year=1989",
            "words.hd --document d3 --unset author",
            "words.hd --table documents.csv",
        ],
    )
    def set_metadata(
        self,
        source: Annotated[
            Paths | Mapping[Any, Metadata] | None,
            Parameter(
                "Sources or document ids; or a mapping from each, or from (source, id) pairs, to its metadata.",
                interfaces=PYTHON_ONLY,
            ),
        ] = None,
        metadata: Annotated[
            Metadata | None, Parameter("The values to assign. None removes a key.", interfaces=PYTHON_ONLY)
        ] = None,
        *,
        document: Annotated[
            str | None, Parameter("A document's id. It is looked up in the given sources, if any.", metavar="ID")
        ] = None,
    ) -> int:
        """Assign metadata to documents.

        Returns the number of documents whose metadata changed.
        """
        from hdstore.ingest.metadata import Target, assign_metadata

        if isinstance(source, Mapping) == (metadata is not None) or (source is None and document is None):
            raise ArgumentError(
                "pass either a source or document and its metadata, or one mapping from those to metadata"
            )
        assignments = []
        for key, values in source.items() if isinstance(source, Mapping) else [(source, metadata)]:
            if isinstance(source, Mapping) and isinstance(key, tuple) and len(key) == 2:
                name, id = list_strings("source", key)
                targets = [Target(name, id)]
            elif key is None:
                targets = [Target(None, document)]
            else:
                targets = [Target(name, document, is_untyped=document is None) for name in list_strings("source", key)]
            assignments += [(target, normalize_metadata(values)) for target in targets]
        return assign_metadata(self._database, assignments)

    @publish()
    def import_metadata(
        self,
        path: Annotated[PathLike, Parameter("A CSV or TSV file, which may be compressed, or - for standard input.")],
        *,
        id_column: IdColumn = None,
        skip_unknown: SkipUnknown = False,
        encoding: Encoding = "utf-8",
    ) -> int:
        """Assign metadata from a table with a column of document ids or sources, and a column for each key.

        It is one commit. An empty cell changes nothing. Returns the number of documents whose metadata changed.
        """
        from hdstore.ingest.metadata_table import assign_table_metadata

        return assign_table_metadata(self._database, path, encoding, id_column, skip_unknown)
