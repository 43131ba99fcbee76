"""The handlers of the commands that create, change or maintain a store."""

import sys
from collections.abc import Iterable
from pathlib import Path
from typing import Annotated, Any

import typer
from typer import BadParameter

import hdstore
from hdstore.cli.command import CommandCall, register_handler
from hdstore.cli.output import Output
from hdstore.cli.process import print_diagnostic
from hdstore.cli.render import summaries
from hdstore.errors import HdstoreError
from hdstore.parameters import Encoding, Parameter
from hdstore.results.listing import escape_controls

_NO_LEMMAS_NOTE = "The text has no lemmas. For those, import it into a new store with --language, as in --language en."

StopWordFile = Annotated[str | None, Parameter("A list of the words that are never a context.", metavar="FILE")]
SkipConfirmation = Annotated[bool, Parameter("Do not ask for confirmation on a terminal.", flags=("--yes", "-y"))]


@register_handler("init", has_rows=False, has_settings=True)
def create_store(call: CommandCall, stop_words: StopWordFile = None, encoding: Encoding = "utf-8") -> Output:
    with hdstore.create(call.path, **read_settings(call, stop_words, encoding), **call.resources) as store:
        return Output(store.info(), lines=[f"Created {store.path}, with {store.dim:,} dimensions."])


@register_handler("import", has_rows=False, has_settings=True)
def import_input(call: CommandCall, stop_words: StopWordFile = None) -> Output:
    """The PATH - is standard input. A missing store is created, with the same settings flags as init."""
    arguments = call.arguments
    reads_stdin = "-" in arguments["paths"]
    needs_files = len(arguments["paths"]) > 1 or arguments["replace"] or arguments["scheduler"]
    if reads_stdin and arguments["metadata_from"] is not None:
        raise BadParameter("--metadata-from requires files; for -, pass --metadata")
    if reads_stdin and (needs_files or not arguments["name"] or stop_words == "-"):
        raise BadParameter("- requires --name, and accepts no other path, --replace, --scheduler or --stop-words -")
    # --encoding describes the corpus; applied to a UTF-8 list, it would silently yield the wrong stop words.
    with call.open_or_create(read_settings(call, stop_words, "utf-8")) as store:
        if reads_stdin:
            stream = getattr(sys.stdin.buffer, "raw", sys.stdin.buffer)  # a buffer's lock would block the exit
            report = call.run_method(store.import_stream, stream=stream)
        else:
            report = call.run_method(store.import_files)
        is_store_empty = not (report.added or store.sources())
        lacks_lemmas = store.settings.language is None and report.has_plain_text(store.sources())
    for error in report.errors:
        print_diagnostic(f"skipped {call.format_error(error)}")
    if is_store_empty:
        print_diagnostic("error: the input has no sentences, so nothing was stored")
    lines = [*summaries.format_report(report), *([_NO_LEMMAS_NOTE] if lacks_lemmas else [])]
    return Output(report, lines=lines, exit_status=int(is_store_empty))


@register_handler("merge", has_rows=False)
def merge_other_stores(call: CommandCall) -> Output:
    report = call.run()
    return Output(report, lines=summaries.format_report(report))


@register_handler("remove")
def confirm_and_remove(call: CommandCall, yes: SkipConfirmation = False) -> Output:
    matches = call.store.sources(call.arguments["sources"])
    if is_interactive() and not yes:
        question = f"Remove {summaries.format_totals(matches)}?"
        confirm_change(summaries.format_source_sizes(matches), question, "nothing was removed")
    removed = call.run(sources=[source.name for source in matches])
    return Output(removed, lines=summaries.format_removal(removed))


@register_handler("reindex", has_rows=False)
def update_indexes(call: CommandCall) -> Output:
    call.run()
    return Output({"words": len(call.store)}, lines=["The word index and the thesaurus are up to date."])


@register_handler("verify", has_rows=False)
def present_verification(call: CommandCall) -> Output:
    """The exit status is 1 if the store is damaged."""
    result = call.run()
    problems = list(map(call.format_error, result.errors))
    for problem in problems:
        print_diagnostic(problem)
    document = result.to_json() | {"problems": problems}
    return Output(document, lines=summaries.format_verification(result), exit_status=0 if result.ok else 1)


@register_handler("compact", has_rows=False)
def compact_and_measure(call: CommandCall) -> Output:
    bytes_before = call.store.info().bytes
    call.run()
    bytes_after = call.store.info().bytes
    summary = f"Compacted from {bytes_before / 1e6:,.1f} MB to {bytes_after / 1e6:,.1f} MB."
    return Output({"bytes_before": bytes_before, "bytes_after": bytes_after}, lines=[summary])


@register_handler("backup", has_rows=False)
def make_backup(call: CommandCall) -> Output:
    call.run()
    destination = Path(call.arguments["destination"])
    return Output({"path": destination}, lines=[f"Copied to {destination}."])


def read_settings(call: CommandCall, stop_word_path: str | None, encoding: str) -> dict[str, Any]:
    """Return the settings that were given, with the stop words read from their file."""
    settings = call.get_given_settings()
    if stop_word_path is not None:
        settings["stop_words"] = hdstore.read_word_list(stop_word_path, encoding)
    return settings


def is_interactive() -> bool:
    return sys.stdin.isatty() and (sys.stdout.isatty() or sys.stderr.isatty())


def confirm_change(lines: Iterable[str], question: str, refusal_message: str) -> None:
    """Show `lines`, and raise `refusal_message` unless the answer to `question` is yes."""
    for line in lines:
        print(escape_controls(line), file=sys.stderr)
    if not typer.confirm(question, err=True):
        raise HdstoreError(refusal_message)
