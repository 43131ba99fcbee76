"""The sketch and compare commands."""

from typing import Annotated, Literal

from typer import Argument, Option

from hdstore.cli.command import DEFAULT, command
from hdstore.cli.options import Sources, Where, parse_where
from hdstore.cli.output import Output
from hdstore.cli.render.sketch import format_comparison, format_sketch, format_summary
from hdstore.results.listing import Listing
from hdstore.results.sketch import Sketch
from hdstore.store import Store

Headword = Annotated[str, Argument(help='Any form of a word, or a phrase such as "give up".')]
HeadwordTag = Annotated[str | None, Option(help="The part of speech.", show_default="the most frequent")]
CollocateCount = Annotated[int, Option("-k", min=0, help="The number of collocates in each role; 0 for all.")]
RoleCount = Annotated[
    int | None, Option(min=0, help="The number of roles; 0 for all.", show_default="those of a dictionary entry")
]
RoleNames = Annotated[
    list[str] | None, Option("--role", metavar="ROLE", help='Only this role, such as "object of". Repeatable.')
]
MinPairCount = Annotated[
    int | None, Option(min=1, help="The minimum count of a row.", show_default="2 if that leaves enough, else 1")
]
SortOrder = Annotated[Literal["score", "count"], Option(help="Order the rows by logDice or by count.")]
UsePaths = Annotated[bool, Option("--paths", help="Use word forms and the path roles of the memory vectors.")]
MaxMoves = Annotated[
    int | None, Option(min=1, help="The longest path; implies --paths.", show_default="2, or 5 for phrases")
]


@command("sketch", Store.sketch)
def show_sketch(
    store: Store,
    word: Headword,
    k: CollocateCount = DEFAULT,
    tag: HeadwordTag = None,
    partner: Annotated[str | None, Option("--with", help="Only occurrences that are linked to this word.")] = None,
    role: RoleNames = None,
    roles: RoleCount = None,
    min_count: MinPairCount = None,
    sort: SortOrder = DEFAULT,
    examples: Annotated[int, Option(min=0, help="The number of example sentences for each row.")] = DEFAULT,
    source: Sources = None,
    where: Where = None,
    by: Annotated[str | None, Option(metavar="KEY", help='Show the spread over a metadata key, or "source".')] = None,
    summary: Annotated[bool, Option("--summary", help="Show only the frequency, the forms and the spread.")] = False,
    paths: UsePaths = False,
    moves: MaxMoves = None,
) -> Output:
    """Show a word's typical collocates, by grammatical relation.

    Example:
      hdstore sketch words.hd water
      hdstore sketch words.hd risk --with take --examples 1
    """
    sketch = store.sketch(
        word,
        k or None,
        tag=tag,
        partner=partner,
        role=role,
        roles=_convert_role_count(roles),
        min_count=min_count,
        sort=sort,
        examples=examples,
        source=source,
        where=parse_where(where),
        by=by,
        paths=paths,
        moves=moves,
    )
    if summary:
        return Output(sketch.headword, _list_summary_rows(sketch), terminal_lines=format_summary(sketch.headword))
    return Output(sketch, _flatten_examples(sketch) if examples else None, terminal_lines=format_sketch(sketch))


@command("compare", Store.compare)
def compare_words(
    store: Store,
    a: Headword,
    b: Annotated[str | None, Argument(help="The second word. Omit it to compare A in two subcorpora.")] = None,
    k: CollocateCount = DEFAULT,
    tag: HeadwordTag = None,
    role: RoleNames = None,
    roles: RoleCount = None,
    min_count: MinPairCount = None,
    sort: SortOrder = DEFAULT,
    source: Sources = None,
    where: Where = None,
    source_b: Annotated[list[str] | None, Option(metavar="SOURCE", help="Replaces --source on side B.")] = None,
    where_b: Annotated[list[str] | None, Option(metavar="KEY=VALUE", help="Replaces --where on side B.")] = None,
    paths: UsePaths = False,
    moves: MaxMoves = None,
) -> Output:
    """Show the collocates that two words or subcorpora share, and those that distinguish them.

    Example:
      hdstore compare words.hd strong powerful
      hdstore compare words.hd bank --where genre=news --where-b genre=fiction
    """
    comparison = store.compare(
        a,
        b,
        k or None,
        tag=tag,
        role=role,
        roles=_convert_role_count(roles),
        min_count=min_count,
        sort=sort,
        source=source,
        where=parse_where(where),
        source_b=source_b,
        where_b=parse_where(where_b, "--where-b"),
        paths=paths,
        moves=moves,
    )
    first = [*(source or ()), *(where or ())]
    second = [*(source_b or source or ()), *(where_b or where or ())]
    subcorpora = " ".join(first), "elsewhere" if b is None and not (source_b or where_b) else " ".join(second)
    return Output(comparison, terminal_lines=format_comparison(comparison, subcorpora))


def _convert_role_count(roles: int | None) -> int | Literal["auto"] | None:
    return "auto" if roles is None else roles or None


def _flatten_examples(sketch: Sketch) -> Listing[dict[str, object]]:
    """Give each example its own column."""
    names = [f"example_{number + 1}" for number in range(max((len(row.examples) for row in sketch), default=0))]
    rows = [row._asdict() | dict(zip(names, row.examples, strict=False)) for row in sketch]
    return Listing(rows, [*sketch.columns[:-1], *names])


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
