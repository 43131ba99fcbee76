"""Terminal tables that fit the width."""

import itertools
from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import Any, NamedTuple

from hdstore.cli.render.cells import (
    Alignment,
    Content,
    Span,
    contains_right_to_left,
    get_terminal_width,
    measure_content,
    render_cell,
    wrap_content,
)
from hdstore.metadata import DOCUMENT_ID_KEY, format_value
from hdstore.results.listing import BaseListing, format_cell
from hdstore.results.sources import Document

COLUMN_GAP = 2
_PANEL_GAP = 4
_MIN_COLUMN_WIDTH = 4


class Panel(NamedTuple):
    """Rendered lines, each of exactly `width` columns."""

    lines: list[str]
    width: int


def build_table(
    headings: Sequence[str],
    rows: Iterable[Sequence[Any]],
    titles: Sequence[Content] = (),
    min_width: int = 0,
    max_width: int | None = None,
) -> Panel:
    """Lay out `rows` under `headings`, below one line for each of `titles`.

    A value is a `Span`, a list of them, or anything that `format_cell` accepts. Numeric columns are right-aligned. If
    the table would exceed `max_width` (by default the terminal's), the widest text columns wrap.
    """
    rows = list(rows)
    alignments: list[Alignment] = [
        "right" if any(type(row[index]) in (int, float) for row in rows) else "left" for index in range(len(headings))
    ]
    header: list[Content] = [[Span(heading, "bold")] for heading in headings]
    body = [list(map(_to_content, row)) for row in rows]
    # tmux discards a zero-width character at the start of a line, so an isolate needs a margin before it.
    margin = " " if any(map(_contains_right_to_left, itertools.chain(titles, header, *body))) else ""
    max_width = (max_width or get_terminal_width()) - len(margin)
    widths = [max(map(measure_content, column)) for column in zip(header, *body, strict=True)]
    gap_width = COLUMN_GAP * (len(widths) - 1)
    widths[0] += max(min(min_width, max_width) - gap_width - sum(widths), 0)
    _shrink_columns(widths, alignments, max_width - gap_width)
    width = sum(widths) + gap_width

    def render_row(row: list[Content]) -> Iterator[str]:
        wrapped_cells = list(map(wrap_content, row, widths))
        for index in range(max(map(len, wrapped_cells))):
            cells = [lines[index] if index < len(lines) else [] for lines in wrapped_cells]
            yield (" " * COLUMN_GAP).join(map(render_cell, cells, widths, alignments))

    title_lines = [render_cell(line, width) for title in titles for line in wrap_content(title, width)]
    lines = [*title_lines, *render_row(header), "─" * width, *itertools.chain(*map(render_row, body))]
    return Panel([margin + line for line in lines], len(margin) + width)


def arrange_panels(panels: Sequence[Panel]) -> Iterator[str]:
    """Place `panels` in a grid, in reading order, with as many columns as fit the terminal."""
    terminal_width = get_terminal_width()
    widths: list[int] = []
    for column_count in range(min(len(panels), terminal_width // _PANEL_GAP + 1), 0, -1):
        widths = [max(panel.width for panel in panels[index::column_count]) for index in range(column_count)]
        if sum(widths) + _PANEL_GAP * (column_count - 1) <= terminal_width:
            break
    for start in range(0, len(panels), len(widths) or 1):
        row = list(zip(panels[start : start + len(widths)], widths, strict=False))
        if start:
            yield ""
        for index in range(max(len(panel.lines) for panel, _ in row)):
            cells = (
                panel.lines[index] + " " * (width - panel.width) if index < len(panel.lines) else " " * width
                for panel, width in row
            )
            yield (" " * _PANEL_GAP).join(cells).rstrip(" ")


def format_listing(listing: BaseListing) -> Iterator[str]:
    """Yield the lines of a table with the columns of `listing`; none if it is empty."""
    if listing:
        headings = [column.replace("log_dice", "logDice") for column in listing.columns]
        yield from arrange_panels([build_table(headings, map(listing.values, listing))])


def _to_content(value: Any) -> Content:
    if isinstance(value, Span):
        return [value]
    return value if isinstance(value, list) and value and isinstance(value[0], Span) else format_cell(value)


def _contains_right_to_left(content: Content) -> bool:
    return contains_right_to_left(content if isinstance(content, str) else "".join(span.text for span in content))


def _shrink_columns(widths: list[int], alignments: list[Alignment], max_total: int) -> None:
    """Narrow the widest columns until `widths` sums to `max_total`. Numeric columns are narrowed last."""
    widths[:] = [min(width, max(max_total, _MIN_COLUMN_WIDTH)) for width in widths]
    while sum(widths) > max_total:
        candidates = [index for index, width in enumerate(widths) if width > _MIN_COLUMN_WIDTH]
        if not candidates:
            return
        widths[max(candidates, key=lambda index: (alignments[index] == "left", widths[index]))] -= 1


def format_documents(
    documents: Sequence[Document], keys: Sequence[str], may_omit_keys: bool, shorten_name: Callable[[str], str]
) -> Iterator[str]:
    """Yield a table with a column for each key. With `may_omit_keys`, the widest that do not fit are only named."""
    if not documents:
        return
    headings = ["document", "sentences", "tokens"]
    rows = [[row.document, row.sentences, row.tokens] for row in documents]
    if any(DOCUMENT_ID_KEY not in row.metadata for row in documents):  # an id that the store assigned says nothing
        headings.insert(1, "source")
        rows = [[id, shorten_name(row.source), *sizes] for row, (id, *sizes) in zip(documents, rows, strict=True)]
    columns = {key: [format_value(row.metadata.get(key, "")) for row in documents] for key in keys}
    widths = {key: COLUMN_GAP + max(map(measure_content, [key, *values])) for key, values in columns.items()}
    remaining_width = get_terminal_width() - build_table(headings, rows).width
    for key in sorted(keys, key=widths.__getitem__):
        remaining_width -= widths[key]
        if may_omit_keys and remaining_width < 0:
            del columns[key]
    rows = [[*row, *values] for row, *values in zip(rows, *columns.values(), strict=True)]
    yield from arrange_panels([build_table([*headings, *columns], rows)])
    if omitted_keys := [key for key in keys if key not in columns]:
        footer = Span(f"--key or --csv shows the other keys: {', '.join(omitted_keys)}", "dim")
        yield from map(render_cell, wrap_content([footer], get_terminal_width()))
