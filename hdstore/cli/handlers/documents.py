"""The handlers of the commands that write and read single documents, or assign metadata."""

from collections.abc import Sequence
from typing import Annotated

from typer import BadParameter

from hdstore.cli.command import CommandCall, register_handler
from hdstore.cli.handlers.writing import SkipConfirmation, StopWordFile, confirm_change, is_interactive, read_settings
from hdstore.cli.options import parse_metadata, report_as_usage_error
from hdstore.cli.output import Output
from hdstore.cli.render.summaries import format_count, format_document, format_items
from hdstore.errors import ArgumentError
from hdstore.metadata import DOCUMENT_ID_KEY
from hdstore.parameters import Encoding, Parameter, Strings, list_strings
from hdstore.store.documents import IdColumn, SkipUnknown


@register_handler("upsert", has_rows=False, has_settings=True)
def upsert_records(call: CommandCall, stop_words: StopWordFile = None) -> Output:
    """A missing store is created, with the same settings flags as init."""
    if call.arguments["path"] == stop_words == "-":
        raise BadParameter("FILE and --stop-words cannot both be standard input")
    with call.open_or_create(read_settings(call, stop_words, "utf-8")) as store:
        counts = call.run_method(store.upsert_file)
    summary = f"{counts.added:,} added, {counts.updated:,} updated, {counts.unchanged:,} unchanged."
    return Output(counts, lines=[summary])


@register_handler("get", has_rows=False)
def present_document(call: CommandCall) -> Output:
    """--json writes a record with its trees, which upsert reads."""
    from hdstore.results.document_record import format_document_record

    document = call.run()
    return Output(format_document_record(document), lines=format_document(document))


@register_handler("delete", has_rows=False)
def confirm_and_delete(call: CommandCall, yes: SkipConfirmation = False) -> Output:
    if call.arguments["where"] and not yes and is_interactive() and (ids := _list_selected_ids(call)):
        confirm_change(format_items(ids), f"Delete {format_count(len(ids), 'document')}?", "nothing was deleted")
    count = call.run()
    return Output({"deleted": count}, lines=[f"Deleted {format_count(count, 'document')}."])


@register_handler("set-metadata", has_rows=False)
def update_metadata(
    call: CommandCall,
    assignment: Annotated[
        Strings,
        Parameter(
            "Sources, files, directories, globs or document ids; then the values to assign.",
            is_argument=True,
            metavar="TARGET... KEY=VALUE...",
        ),
    ] = (),
    unset: Annotated[Strings, Parameter("Remove this key.", metavar="KEY")] = (),
    table: Annotated[
        str | None, Parameter("A CSV file with a column of targets and a column for each key.", metavar="FILE")
    ] = None,
    id_column: IdColumn = None,
    skip_unknown: SkipUnknown = False,
    encoding: Encoding = "utf-8",
) -> Output:
    """Other commands select by it with --where."""
    if table is None:
        if id_column is not None or skip_unknown:
            raise BadParameter("--id-column and --skip-unknown require --table")
        count = _assign_arguments(call, list_strings("assignment", assignment), list_strings("unset", unset))
    elif assignment or unset or call.arguments["document"] is not None:
        raise BadParameter("--table accepts no TARGET, KEY=VALUE, --document or --unset")
    else:
        count = call.store.import_metadata(table, id_column=id_column, skip_unknown=skip_unknown, encoding=encoding)
    summary = f"Updated the metadata of {format_count(count, 'document')}." if count else "No metadata changed."
    return Output({"documents": count}, lines=[summary])


def _list_selected_ids(call: CommandCall) -> list[str]:
    """Return the id of each document that the deletion selects."""
    arguments = call.arguments
    where = arguments["where"]
    if arguments["ids"] and DOCUMENT_ID_KEY not in where:
        where = where | {DOCUMENT_ID_KEY: arguments["ids"]}
    try:
        return [row.document for row in call.store.list_documents(where, source=arguments["source"])]
    except ArgumentError as error:
        if error.code != "unknown_metadata_key":  # for a deletion, that is a notice
            raise
        return []


def _assign_arguments(call: CommandCall, arguments: Sequence[str], unset_keys: Sequence[str]) -> int:
    """Without --document, the first argument is always a target, so that a path may contain "="."""
    has_document = call.arguments["document"] is not None
    indexes = range(0 if has_document else 1, len(arguments))
    split_index = next((index for index in indexes if "=" in arguments[index]), len(arguments))
    targets = arguments[:split_index]
    with report_as_usage_error("KEY=VALUE"):
        metadata = parse_metadata(arguments[split_index:])
    if not ((targets or has_document) and (metadata or unset_keys)):
        raise BadParameter("give a TARGET or --document ID with KEY=VALUE or --unset KEY, or give --table FILE")
    if conflicts := metadata.keys() & unset_keys:
        raise BadParameter(f"the key {min(conflicts)!r} is both assigned and unset")
    return call.run(source=targets or None, metadata=metadata | dict.fromkeys(unset_keys))
