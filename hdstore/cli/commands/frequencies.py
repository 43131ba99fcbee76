"""Commands that print frequency lists."""

from typing import Annotated

from typer import Option

from hdstore.cli.command import DEFAULT, command
from hdstore.cli.options import Lemma, Limit, MinCount, Offset, Pattern, Sources, Where, Word, WordTag, parse_where
from hdstore.cli.output import Output, resolve_limit
from hdstore.cli.render.table import format_listing
from hdstore.results.views import map_rows
from hdstore.store import Store

_KEYWORD_HEADINGS = ["word", "score", "log-likelihood", "count", "reference", "documents", "in reference"]


@command("words", Store.words)
def list_words(
    store: Store,
    pattern: Pattern = None,
    lemma: Lemma = DEFAULT,
    tag: WordTag = None,
    source: Sources = None,
    where: Where = None,
    min_count: MinCount = DEFAULT,
    limit: Limit = None,
    offset: Offset = DEFAULT,
) -> Output:
    """List the words, with their frequencies and rates per million tokens.

    Examples:
      hdstore words words.hd 'un*able' --min-count 5
      hdstore words words.hd --lemma --tag VERB --where genre=news --csv
    """
    rows = store.words(
        pattern,
        lemma=lemma,
        tag=tag,
        source=source,
        where=parse_where(where),
        min_count=min_count,
        limit=resolve_limit(limit),
        offset=offset,
        counts=True,
    )
    return Output(rows, map_rows(rows, ["word", "count"]), terminal_lines=format_listing(rows), csv_rows=lambda: rows)


@command("keywords", Store.find_keywords)
def list_keywords(
    store: Store,
    where: Where = None,
    source: Sources = None,
    against: Annotated[
        list[str] | None, Option(metavar="KEY=VALUE", help="The reference's metadata.", show_default="the rest")
    ] = None,
    against_source: Annotated[list[str] | None, Option(metavar="SOURCE", help="The reference's sources.")] = None,
    lemma: Lemma = DEFAULT,
    tag: WordTag = None,
    smoothing: Annotated[float, Option(help="Added to both rates; a larger value favours common words.")] = DEFAULT,
    min_count: MinCount = DEFAULT,
    limit: Limit = None,
    offset: Offset = DEFAULT,
) -> Output:
    """List the words that distinguish a subcorpus from the rest of the store, or from another subcorpus.

    Examples:
      hdstore keywords words.hd --where genre=news
      hdstore keywords words.hd --where genre=news --against genre=fiction --lemma --tag VERB
    """
    rows = store.find_keywords(
        parse_where(where),
        source=source,
        against=parse_where(against, "--against"),
        against_source=against_source,
        lemma=lemma,
        tag=tag,
        smoothing=smoothing,
        min_count=min_count,
        limit=resolve_limit(limit),
        offset=offset,
    )
    narrow_rows = map_rows(rows, _KEYWORD_HEADINGS, lambda row: [*row[:5], *row[7:]])
    return Output(rows, terminal_lines=format_listing(narrow_rows))


@command("tags", Store.tags)
def list_tags(
    store: Store,
    pattern: Pattern = None,
    source: Sources = None,
    where: Where = None,
    min_count: MinCount = DEFAULT,
    limit: Limit = None,
) -> Output:
    """List the part-of-speech tags and their frequencies.

    Example:
      hdstore tags words.hd 'VB*'
    """
    limit = resolve_limit(limit)
    return Output(store.tags(pattern, source=source, where=parse_where(where), min_count=min_count, limit=limit))


@command("paths", Store.paths)
def list_paths(
    store: Store,
    pattern: Pattern = None,
    source: Sources = None,
    where: Where = None,
    min_count: MinCount = DEFAULT,
    limit: Limit = None,
) -> Output:
    """List the path codes, and the number of token pairs that have each.

    Example:
      hdstore paths words.hd '0:*'
    """
    limit = resolve_limit(limit)
    return Output(store.paths(pattern, source=source, where=parse_where(where), min_count=min_count, limit=limit))


@command("contexts", Store.contexts)
def list_contexts(
    store: Store,
    word: Word,
    pattern: Pattern = None,
    tag: Annotated[str | None, Option(help="A pattern for the partner's tag.")] = None,
    path: Annotated[str | None, Option(help="A pattern for the path code.")] = None,
    lemma: Lemma = DEFAULT,
    source: Sources = None,
    where: Where = None,
    min_count: MinCount = DEFAULT,
    limit: Limit = None,
) -> Output:
    """List the (word, tag, path) contexts that sum to a word's memory vector.

    Example:
      hdstore contexts words.hd water --path 0:amod
    """
    rows = store.contexts(
        word,
        pattern,
        tag=tag,
        path=path,
        lemma=lemma,
        source=source,
        where=parse_where(where),
        min_count=min_count,
        limit=resolve_limit(limit),
    )
    return Output(rows)
