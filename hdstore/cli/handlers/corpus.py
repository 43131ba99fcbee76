"""The handlers of the commands that count and quote the text."""

import functools
import sys
from collections.abc import Callable, Iterable
from typing import Annotated

from typer import BadParameter

from hdstore.cli.command import CommandCall, register_handler
from hdstore.cli.options import REQUIRED
from hdstore.cli.output import Output
from hdstore.cli.process import print_diagnostic
from hdstore.cli.render.concordance import format_concordance, format_tree, tabulate_matches
from hdstore.cli.render.sketch import format_comparison, format_sketch, format_summary
from hdstore.cli.render.summaries import format_properties, list_properties
from hdstore.cli.render.table import format_documents, format_listing
from hdstore.errors import ArgumentError
from hdstore.parameters import Parameter
from hdstore.results.concordance import DETAIL_COLUMNS
from hdstore.results.listing import BaseListing, Listing
from hdstore.results.serialization import to_json_value
from hdstore.results.sketch import Sketch
from hdstore.results.views import expand_groups, flatten_rows, map_rows

_TERMINAL_TREE_LIMIT = 3
_KEYWORD_HEADINGS = ["word", "score", "log-likelihood", "count", "reference", "documents", "in reference"]


@register_handler("info")
def present_info(call: CommandCall) -> Output:
    info = call.run()
    properties = list_properties(to_json_value(info) | {"stop_words": len(info.stop_words)})
    return Output(info, properties, format_properties(properties))


@register_handler("sources")
def present_sources(call: CommandCall) -> Output:
    rows = call.run()
    optional_columns = [column for column in ("parser", "aliases") if any(getattr(row, column) for row in rows)]
    return Output(
        rows, map_rows(rows, ["name", "scheme", "sentences", "tokens", *optional_columns]), csv_rows=lambda: rows
    )


@register_handler("documents")
def present_documents(
    call: CommandCall,
    keys: Annotated[Iterable[str], Parameter("Show only this metadata key.", flags=("--key",), metavar="KEY")] = (),
) -> Output:
    from hdstore.results.document_table import flatten_documents, list_metadata_keys

    documents = call.run()
    stored_keys = list_metadata_keys(documents)
    for key in keys:
        if documents and key not in stored_keys:
            print_diagnostic(f"no listed document has the key {key!r}; their keys are: {', '.join(stored_keys)}")
    selected_keys = list(dict.fromkeys(keys or stored_keys))
    terminal_lines = format_documents(documents, selected_keys, not keys, _make_name_shortener(call))
    return Output(
        flatten_documents(documents, selected_keys) if keys else documents,
        csv_rows=(lambda: flatten_documents(documents, selected_keys, as_cells=True)) if keys else None,
        terminal_lines=terminal_lines,
    )


@register_handler("sketch")
def present_sketch(
    call: CommandCall, summary: Annotated[bool, Parameter("Show only the frequency, the forms and the spread.")] = False
) -> Output:
    sketch = call.run()
    shorten_name = _make_name_shortener(call, keep_suffix=False)
    if summary:
        return Output(
            sketch.headword, _list_summary_rows(sketch), terminal_lines=format_summary(sketch.headword, shorten_name)
        )
    rows = flatten_rows(sketch)
    return Output(sketch, rows, terminal_lines=format_sketch(sketch, shorten_name), shows_choices=True)


@register_handler("compare")
def present_comparison(call: CommandCall) -> Output:
    comparison = call.run()
    values = call.given_values
    sources = values.get("source", ())
    conditions = values.get("where", ())
    label_a = " ".join([*sources, *conditions])
    label_b = " ".join([*values.get("source_b", sources), *values.get("where_b", conditions)])
    if values.keys().isdisjoint(["b", "source_b", "where_b"]):
        label_b = "elsewhere"
    return Output(comparison, terminal_lines=format_comparison(comparison, (label_a, label_b)))


@register_handler("sentences", defaults={"word": REQUIRED})
def present_concordance(
    call: CommandCall,
    tree: Annotated[bool, Parameter("Draw each tree, with the path between the two words.")] = False,
    by: Annotated[
        Iterable[str],
        Parameter("Count the lines by meta.KEY, or by a feature such as lemma of the wildcards.", metavar="KEY"),
    ] = (),
) -> Output:
    if by:
        if tree or any(call.arguments[name] for name in ("sort", "best", "context")):
            raise BadParameter("--by accepts no --tree, --sort, --best or --context")
        groups = call.run_method(call.store.group_occurrences, by=by)
        return Output(groups, expand_groups(groups))
    lines = _find_lines(call, tree)
    text_rows = map_rows(lines, [column for column in lines.columns if column not in DETAIL_COLUMNS])
    return _build_line_output(call, lines, text_rows, tree)


@register_handler("grep")
def present_matches(
    call: CommandCall, tree: Annotated[bool, Parameter("Draw each tree, with the named nodes marked.")] = False
) -> Output:
    matches = _find_lines(call, tree)
    return _build_line_output(call, matches, tabulate_matches(matches, call.arguments["context"]), tree)


@register_handler("count")
def present_match_counts(call: CommandCall) -> Output:
    if call.arguments["by"]:
        groups = call.run()
        return Output(groups, expand_groups(groups))
    if call.arguments["sample"] is not None:
        raise BadParameter("--sample requires --by")
    count = call.run_method(call.store.count_matches)
    return Output(count, lines=[str(count)], csv_rows=lambda: Listing([{"count": count}], ["count"]))


@register_handler("keywords")
def present_keywords(call: CommandCall) -> Output:
    rows = call.run()
    narrow_rows = map_rows(rows, _KEYWORD_HEADINGS, lambda row: [*row[:5], *row[7:]])
    return Output(rows, terminal_lines=format_listing(narrow_rows))


@register_handler("words")
def present_words(call: CommandCall) -> Output:
    """Each has its frequency and its rate per million tokens."""
    rows = call.run(counts=True)
    return Output(rows, map_rows(rows, ["word", "count"]), terminal_lines=format_listing(rows), csv_rows=lambda: rows)


def _make_name_shortener(call: CommandCall, keep_suffix: bool = True) -> Callable[[str], str]:
    return functools.cache(lambda name: call.store.shorten_source_name(name, keep_suffix))


def _find_lines(call: CommandCall, tree: bool) -> BaseListing:
    """Without --limit, a sample is shown whole, and a terminal shows fewer trees than lines."""
    if tree and list(call.store.info().schemes) == ["linear"]:
        raise ArgumentError("a tree needs a parse, but the store has only plain text", "needs_parse")
    limit = call.arguments["limit"]
    if "limit" not in call.given_values:
        if call.arguments["sample"] is not None:
            limit = None
        elif tree and sys.stdout.isatty():
            limit = _TERMINAL_TREE_LIMIT
    return call.run(limit=limit, lazy=True)


def _build_line_output(call: CommandCall, lines: BaseListing, text_rows: BaseListing, tree: bool) -> Output:
    """`text_rows` are the rows for a pipe."""
    if tree:
        tree_lines = (text for line in lines for text in format_tree(line))
        return Output(lines, lines=tree_lines)
    terminal_lines = format_concordance(lines, call.arguments["context"], _make_name_shortener(call))
    return Output(lines, text_rows, terminal_lines=terminal_lines, csv_rows=lambda: lines)


def _list_summary_rows(sketch: Sketch) -> Listing[dict[str, object]]:
    headword = sketch.headword
    columns = ("kind", "value", "tag", "count", "per_million")
    rows = [
        ("headword", headword.lemma, headword.tag, headword.frequency, headword.per_million),
        *(("form", item.form, headword.tag, item.count, None) for item in headword.forms),
        *(("alternative", *item, None) for item in headword.alternatives),
        *((headword.spread.key, item.value, headword.tag, *item[1:]) for item in headword.spread.parts),
    ]
    return Listing([dict(zip(columns, row, strict=True)) for row in rows], columns)
