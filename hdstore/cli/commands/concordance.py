"""The sentences command, and the options that it shares with grep."""

from typing import Annotated, Literal

from typer import Argument, Option

from hdstore.cli.command import DEFAULT, command
from hdstore.cli.options import Lemma, Limit, Offset, Sources, Where, WordTag, parse_where
from hdstore.cli.output import Output, resolve_limit
from hdstore.cli.render.concordance import format_concordance, format_tree
from hdstore.results.concordance import DETAIL_COLUMNS
from hdstore.results.views import flatten_lines, map_rows
from hdstore.store import Store

_TERMINAL_TREE_LIMIT = 3

Sort = Annotated[
    Literal["left", "word", "right"] | None, Option(help="Sort by the left context, the keyword or the right context.")
]
Sample = Annotated[int | None, Option(min=1, metavar="N", help="Only a random sample of this many lines.")]
Seed = Annotated[int, Option(min=0, help="The seed of the sample.")]
Context = Annotated[
    int, Option("--context", "-C", min=0, metavar="N", help="Add this many neighbouring sentences on each side.")
]


def resolve_line_limit(limit: int | None, tree: bool, sample: int | None) -> int | None:
    """A sample is shown whole, and a terminal shows fewer trees than lines."""
    if sample is not None:
        return limit or None
    return resolve_limit(limit, _TERMINAL_TREE_LIMIT) if tree else resolve_limit(limit)


@command("sentences", Store.sentences)
def show_concordance(
    store: Store,
    word: Annotated[str, Argument(help="A word or a phrase; * matches any text in a word, and ? one character.")],
    lemma: Lemma = DEFAULT,
    partner: Annotated[str | None, Option("--partner", "--with", help="Only with this other word.")] = None,
    role: Annotated[
        str | None, Option("--role", "--path", help="The partner's path code, or a name such as 'object of'.")
    ] = None,
    partner_tag: Annotated[str | None, Option(help="The partner's tag.")] = None,
    tag: WordTag = None,
    form: Annotated[str | None, Option(help="Only this one of the forms that the word's sketch lists.")] = None,
    source: Sources = None,
    where: Where = None,
    outside: Annotated[bool, Option("--outside", help="Search the rest of the store, not the subcorpus.")] = DEFAULT,
    sort: Sort = None,
    best: Annotated[bool, Option("--best", help="Show the best dictionary examples first.")] = False,
    sample: Sample = None,
    seed: Seed = DEFAULT,
    neighbour_count: Context = 0,
    tree: Annotated[bool, Option("--tree", help="Draw each tree, with the path between the two words.")] = False,
    limit: Limit = None,
    offset: Offset = DEFAULT,
) -> Output:
    """Show a concordance: the word or phrase in its sentences, with file and line.

    Examples:
      hdstore sentences words.hd water
      hdstore sentences words.hd 'give up' --lemma --where genre=news --sort right
      hdstore sentences words.hd water --with drink --role 1:dobj --tree
    """
    rows = store.sentences(
        word,
        lemma=lemma,
        partner=partner,
        role=role,
        partner_tag=partner_tag,
        tag=tag,
        form=form,
        source=source,
        where=parse_where(where),
        outside=outside,
        sort=sort,
        best=best,
        sample=sample,
        seed=seed,
        context=neighbour_count,
        limit=resolve_line_limit(limit, tree, sample),
        offset=offset,
        lazy=True,
    )
    if tree:
        return Output(
            rows, lines=(line for row in rows for line in format_tree(row)), csv_rows=lambda: flatten_lines(rows)
        )
    text_rows = map_rows(rows, [column for column in rows.columns if column not in DETAIL_COLUMNS])
    return Output(
        rows, text_rows, terminal_lines=format_concordance(rows, neighbour_count), csv_rows=lambda: flatten_lines(rows)
    )
