"""The terminal forms of changes and trends."""

from collections.abc import Iterator

from hdstore.cli.render.cells import Span, get_terminal_width, render_cell, wrap_content
from hdstore.cli.render.table import build_table
from hdstore.results.change import Changes, Period, Trend
from hdstore.results.concordance import ConcordanceLine
from hdstore.results.marking import split_text
from hdstore.sentence import ABSENT

_BAR_WIDTHS = (10, 40)
_OTHER_COLUMNS_WIDTH = 80


def format_changes(changes: Changes) -> Iterator[str]:
    """Yield a paragraph for each word, with each side's count, neighbors and example."""
    width = get_terminal_width()
    count_width = max((len(f"{max(row.focus_count, row.reference_count):,}") for row in changes), default=0)
    for index, row in enumerate(changes):
        if index:
            yield ""
        tag = "" if row.tag == ABSENT else f" {row.tag}"
        score = "uncertain" if row.uncertain else f"{row.score:.3f}"
        yield render_cell([Span(row.word, "bold"), Span(f"{tag}  {score}")])
        for name, count, neighbors, example in (
            ("focus", row.focus_count, row.focus_neighbors, row.focus_example),
            ("reference", row.reference_count, row.reference_neighbors, row.reference_example),
        ):
            prefix = f"  {name:9}  {count:{count_width},}  "
            contents = [[Span(", ".join(neighbors), "cyan")]] if neighbors else []
            contents += [_mark_example(example)] if example else []
            lines = [line for content in contents for line in wrap_content(content, max(width - len(prefix), 10))]
            for line in lines or [[]]:
                yield (prefix + render_cell(line)).rstrip(" ")
                prefix = " " * len(prefix)


def format_trend(trend: Trend) -> Iterator[str]:
    """Yield a table with a bar for each period."""
    bar_width = min(max(get_terminal_width() - _OTHER_COLUMNS_WIDTH, _BAR_WIDTHS[0]), _BAR_WIDTHS[1])
    max_rate = max(row.per_million or 0 for row in trend)
    scale = bar_width / min(max(row.high or 0 for row in trend), 2 * max_rate)
    rows = [
        [row.period, row.count, _format_rate(row), _draw_bar(row, scale, bar_width), _format_drift(row), row.neighbors]
        if row.tokens
        else [row.period, "", "", Span("no text", "dim"), "", ""]
        for row in trend
    ]
    yield from build_table([trend.by, "count", "per million", "", "drift", "neighbors"], rows).lines
    legend = Span("█ up to the 95% interval, ▒ up to the rate, ░ to the interval's end; ? an uncertain drift", "dim")
    yield from map(render_cell, wrap_content([legend], get_terminal_width()))


def _mark_example(line: ConcordanceLine) -> list[Span]:
    parts = split_text(line, {line.position: ""})
    return [Span(text, "" if mark is None else "bold") for text, _, mark in parts]


def _format_rate(row: Period) -> str:
    return f"{row.per_million:,.{0 if (row.per_million or 0) >= 100 else 1}f}".rjust(len("per million"))


def _format_drift(row: Period) -> str:
    return "" if row.drift is None else f"{row.drift:.3f}{'?' * row.uncertain}"


def _draw_bar(row: Period, scale: float, width: int) -> Span:
    low, rate, high = (min(round((value or 0) * scale), width) for value in (row.low, row.per_million, row.high))
    return Span("█" * low + "▒" * (rate - low) + "░" * (high - rate), "blue")
