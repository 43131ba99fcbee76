"""Commands that take a Grew request."""

from typing import Annotated

from typer import Argument, Option

from hdstore.cli.command import DEFAULT, command
from hdstore.cli.commands.concordance import Context, Sample, Seed, Sort, resolve_line_limit
from hdstore.cli.options import Limit, Offset, Sources, Where, parse_where
from hdstore.cli.output import Output, resolve_limit
from hdstore.cli.render.concordance import format_concordance, format_tree, tabulate_matches
from hdstore.cli.streams import read_text_argument
from hdstore.results.listing import Listing
from hdstore.results.views import expand_groups, flatten_lines
from hdstore.store import Store

Request = Annotated[str, Argument(help="A Grew request, as in 'pattern { V -[obj]-> O }'; - reads standard input.")]
QueryTimeout = Annotated[float, Option(min=0, help="Seconds after which the search stops; 0 for no limit.")]


@command("grep", Store.find_matches)
def show_matches(
    store: Store,
    request: Request,
    source: Sources = None,
    where: Where = None,
    sort: Sort = None,
    sample: Sample = None,
    seed: Seed = DEFAULT,
    neighbour_count: Context = 0,
    tree: Annotated[bool, Option("--tree", help="Draw each tree, with the named nodes marked.")] = False,
    limit: Limit = None,
    offset: Offset = DEFAULT,
    timeout: QueryTimeout = DEFAULT,
) -> Output:
    """Show the matches of a Grew request as a concordance, with each named node marked.

    Example:
      hdstore grep words.hd 'pattern { V [lemma="give"]; V -[obj]-> O }' --sort right
    """
    matches = store.find_matches(
        read_text_argument(request),
        parse_where(where),
        resolve_line_limit(limit, tree, sample),
        offset,
        source=source,
        sort=sort,
        sample=sample,
        seed=seed,
        context=neighbour_count,
        timeout=timeout or None,
        lazy=True,
    )
    if tree:
        lines = (line for match in matches for line in format_tree(match))
        return Output(matches, lines=lines, csv_rows=lambda: flatten_lines(matches))
    terminal_lines = format_concordance(matches, neighbour_count)
    return Output(
        matches,
        tabulate_matches(matches, neighbour_count),
        terminal_lines=terminal_lines,
        csv_rows=lambda: flatten_lines(matches),
    )


@command("count", Store.group_matches)
def count_matches(
    store: Store,
    request: Request,
    by: Annotated[
        list[str] | None,
        Option(metavar="KEY", help="Group by X.lemma, e.label, meta.genre, X#Y, length(X,Y) or {clauses}. Repeatable."),
    ] = None,
    source: Sources = None,
    where: Where = None,
    limit: Limit = None,
    offset: Offset = DEFAULT,
    timeout: QueryTimeout = DEFAULT,
) -> Output:
    """Count the matches of a Grew request, in all or by grouping keys, with rates per million tokens.

    Examples:
      hdstore count words.hd 'pattern { V -[obl:agent]-> A }'
      hdstore count words.hd 'pattern { V -[obl:agent]-> A }' --by meta.genre --by V.lemma
    """
    text = read_text_argument(request)
    seconds = timeout or None
    if not by:
        count = store.count_matches(text, parse_where(where), source=source, timeout=seconds)
        return Output(count, lines=[str(count)], csv_rows=lambda: Listing([{"count": count}], ["count"]))
    groups = store.group_matches(
        text, by, parse_where(where), source=source, limit=resolve_limit(limit), offset=offset, timeout=seconds
    )
    return Output(groups, expand_groups(groups, by))
