"""Commands that create a store and add sentences to it."""

import sys
from pathlib import Path
from typing import Annotated, Any

from typer import Argument, BadParameter, Option

import hdstore
from hdstore.cli.command import DEFAULT, StoreLocation, command
from hdstore.cli.options import Encoding, Mix, Pipeline, parse_metadata
from hdstore.cli.output import Output
from hdstore.cli.render.sources import format_report
from hdstore.cli.streams import format_error, print_diagnostic
from hdstore.error_table import Invocation
from hdstore.settings import Settings
from hdstore.store import Store

Dimensions = Annotated[
    int | None, Option(help="Dimensions: a multiple of 8 from 64 to 1,000,000.", show_default=str(Settings.dim))
]
Seed = Annotated[int | None, Option(help="The seed of the random symbols.", show_default=str(Settings.seed))]
KeepCase = Annotated[bool, Option("--keep-case", help="Do not lower-case words.")]
Lemmas = Annotated[bool, Option("--lemmas", help="Build the memory vectors from lemmas, where the input has them.")]
MaxPath = Annotated[int | None, Option(help="Omit pairs more than this many moves apart.")]
StopWords = Annotated[str | None, Option(metavar="FILE", help="A list of words that are never a context.")]
Language = Annotated[str | None, Option(metavar="CODE", help="The language, for its case rules: tr or az maps I to ı.")]


@command("init", has_rows=False)
def create_store(
    location: StoreLocation,
    dim: Dimensions = None,
    seed: Seed = None,
    keep_case: KeepCase = False,
    lemmas: Lemmas = False,
    max_path: MaxPath = None,
    stop_words: StopWords = None,
    language: Language = None,
    encoding: Encoding = "utf-8",
) -> Output:
    """Create an empty store. Its settings never change.

    Example:
      hdstore init words.hd --lemmas --max-path 4
    """
    words = None if stop_words is None else hdstore.read_word_list(stop_words, encoding)
    settings = _select_given(
        dim=dim, seed=seed, keep_case=keep_case, lemmas=lemmas, max_path=max_path, stop_words=words, language=language
    )
    with hdstore.create(location.path, **settings, **location.resources) as store:
        return Output(store.info(), lines=[f"Created {store.path}, with {store.dim:,} dimensions."])


@command("import", Store.import_files, has_rows=False)
def import_files(
    location: StoreLocation,
    paths: Annotated[
        list[str], Argument(metavar="PATH...", help="Files, directories, archives, or - for standard input.")
    ],
    skip_bad: Annotated[bool, Option("--skip-bad", help="Skip and list broken trees and undecodable files.")] = False,
    replace: Annotated[bool, Option("--replace", help="Replace the stored version of a file.")] = False,
    format: Annotated[
        str | None, Option(help="brackets, icepahc, conllu or text; by default it is detected from the content.")
    ] = None,
    encoding: Encoding = DEFAULT,
    name: Annotated[str | None, Option(help="The source's name, for one file or for standard input.")] = None,
    metadata: Annotated[
        list[str] | None, Option(metavar="KEY=VALUE", help="Metadata for every document. Repeatable.")
    ] = None,
    parse: Pipeline = None,
    sentence_per_line: Annotated[
        bool, Option("--sentence-per-line", help="Each line of raw text is one sentence.")
    ] = False,
    text_field: Annotated[
        str | None, Option(metavar="NAME", help="The field of JSON Lines or CSV records to parse; by default, text.")
    ] = None,
    mix: Mix = False,
    scheduler: Annotated[str | None, Option(metavar="ADDRESS", help="Distribute the work over a Dask cluster.")] = None,
    dim: Dimensions = None,
    seed: Seed = None,
    keep_case: KeepCase = False,
    lemmas: Lemmas = False,
    max_path: MaxPath = None,
    stop_words: StopWords = None,
    language: Language = None,
) -> Output:
    """Store treebanks or raw text. A missing store is created, with the same settings flags as init.

    Examples:
      hdstore import words.hd wsj/ brown.mrg.gz --metadata genre=news
      hdstore import words.hd book.txt --parse en_core_web_sm
      parser < news.txt | hdstore import words.hd - --name news
    """
    reads_stdin = "-" in paths
    if reads_stdin and (len(paths) > 1 or not name or replace or scheduler or stop_words == "-"):
        raise BadParameter("- requires --name, and accepts no other path, --replace, --scheduler or --stop-words -")
    options: dict[str, Any] = {"skip_bad": skip_bad, "format": format, "encoding": encoding, "mix": mix}
    options |= {"parse": parse, "sentence_per_line": sentence_per_line, "text_field": text_field}
    options["metadata"] = parse_metadata(metadata)
    # --encoding describes the corpus; applied to a UTF-8 list, it would silently yield the wrong stop words.
    words = None if stop_words is None else hdstore.read_word_list(stop_words, "utf-8")
    settings = _select_given(
        dim=dim, seed=seed, keep_case=keep_case, lemmas=lemmas, max_path=max_path, stop_words=words, language=language
    )
    with location.open_or_create(settings) as store:
        if reads_stdin and name:
            stream = getattr(sys.stdin.buffer, "raw", sys.stdin.buffer)  # a buffer's lock would block the exit
            report = store.import_stream(stream, name, **options)
        else:
            report = store.import_files(paths, replace=replace, name=name, scheduler=scheduler, **options)
        is_store_empty = not (report.added or store.sources())
    invocation = Invocation("import", str(location.path), options | {"paths": paths, "metadata": metadata})
    for error in report.errors:
        print_diagnostic(f"skipped {format_error(error, invocation)}")
    if is_store_empty:
        print_diagnostic("error: the input has no sentences, so nothing was stored")
    return Output(report, lines=format_report(report), exit_status=int(is_store_empty))


@command("merge", Store.merge, has_rows=False)
def merge_stores(
    store: Store,
    others: Annotated[list[Path], Argument(metavar="OTHER...", help="Stores with the same settings.")],
    prefix: Annotated[str, Option(help="A prefix for the names of their sources.")] = DEFAULT,
    mix: Mix = False,
) -> Output:
    """Add other stores to this one, without modifying them.

    Example:
      hdstore merge words.hd news.hd fiction.hd
    """
    report = store.merge(others, prefix=prefix, mix=mix)
    return Output(report, lines=format_report(report))


def _select_given(**values: Any) -> dict[str, Any]:
    """Drop the options that were not given."""
    return {name: value for name, value in values.items() if value is not None and value is not False}
