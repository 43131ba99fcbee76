"""Commands that list and assign document metadata."""

from typing import Annotated

from typer import Argument, BadParameter, Option

from hdstore.cli.command import DEFAULT, command
from hdstore.cli.metadata_table import flatten_documents, list_metadata_keys, read_assignments
from hdstore.cli.options import Encoding, Limit, Offset, Sources, Where, parse_metadata, parse_where
from hdstore.cli.output import Output, resolve_limit
from hdstore.cli.render.documents import format_documents
from hdstore.cli.render.summary import format_count
from hdstore.cli.streams import print_diagnostic
from hdstore.errors import SourceError
from hdstore.store import Store


@command("documents", Store.list_documents)
def list_documents(
    store: Store,
    where: Where = None,
    source: Sources = None,
    keys: Annotated[
        list[str] | None, Option("--key", metavar="KEY", help="Show only this metadata key. Repeatable.")
    ] = None,
    limit: Limit = None,
    offset: Offset = DEFAULT,
) -> Output:
    """List the documents and their metadata.

    Examples:
      hdstore documents words.hd --where genre=news --key title
      hdstore documents words.hd --csv > documents.csv
    """
    documents = store.list_documents(parse_where(where), source=source, limit=resolve_limit(limit), offset=offset)
    stored_keys = list_metadata_keys(documents)
    for key in keys or ():
        if documents and key not in stored_keys:
            print_diagnostic(f"no listed document has the key {key!r}; their keys are: {', '.join(stored_keys)}")
    selected_keys = list(dict.fromkeys(keys or stored_keys))
    table = flatten_documents(documents, selected_keys)
    terminal_lines = format_documents(documents, selected_keys, may_omit_keys=not keys)
    return Output(table if keys else documents, csv_rows=lambda: table, terminal_lines=terminal_lines)


@command("set-metadata", has_rows=False)
def assign_metadata(
    store: Store,
    arguments: Annotated[
        list[str] | None,
        Argument(
            metavar="TARGET... KEY=VALUE...",
            help="Sources, files, directories, globs or document ids; then the values to assign.",
        ),
    ] = None,
    unset: Annotated[list[str] | None, Option(metavar="KEY", help="Remove this key. Repeatable.")] = None,
    table: Annotated[
        str | None, Option(metavar="FILE", help="A CSV file with a column of targets and a column for each key.")
    ] = None,
    encoding: Encoding = "utf-8",
) -> Output:
    """Assign metadata to documents, for use with --where.

    Examples:
      hdstore set-metadata words.hd wsj/ genre=news year=1989
      hdstore set-metadata words.hd --table documents.csv
    """
    if table is not None and (arguments or unset):
        raise BadParameter("--table accepts no TARGET, KEY=VALUE or --unset")
    if table is None:
        document_count = _assign_arguments(store, arguments or [], unset or [])
    else:
        document_count = _assign_table(store, table, encoding)
    summary = f"Updated the metadata of {format_count(document_count, 'document')}."
    return Output({"documents": document_count}, lines=[summary])


def _assign_arguments(store: Store, arguments: list[str], unset_keys: list[str]) -> int:
    """The first argument is always a target, so that a path may contain "="."""
    split_index = next((index for index in range(1, len(arguments)) if "=" in arguments[index]), len(arguments))
    targets = arguments[:split_index]
    metadata = parse_metadata(arguments[split_index:], "KEY=VALUE") or {}
    if not (targets and (metadata or unset_keys)):
        raise BadParameter("give a TARGET with KEY=VALUE or --unset KEY, or give --table FILE")
    if conflicts := metadata.keys() & unset_keys:
        raise BadParameter(f"the key {min(conflicts)!r} is both assigned and unset")
    return store.set_metadata(targets, metadata | dict.fromkeys(unset_keys))


def _assign_table(store: Store, path: str, encoding: str) -> int:
    assignments = read_assignments(path, encoding)
    try:
        return store.set_metadata({target: assignment.metadata for target, assignment in assignments.items()})
    except SourceError as error:
        if assignment := assignments.get(error.values.get("name", "")):
            error.message = f"{path}, line {assignment.line}: {error.message}"
        raise
