"""The keyword-in-context layout: one line for each match, with the keywords in one column."""

import itertools
import unicodedata
from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple

from hdstore.cli.render import cells
from hdstore.cli.render.cells import Span, measure_content, render_cell

_PAGE_SIZE = 1000  # the lines that share column widths


class KeywordLine(NamedTuple):
    location: str
    left: Sequence[Span]
    keyword: Sequence[Span]
    right: Sequence[Span]


def format_keyword_lines(lines: Iterable[KeywordLine]) -> Iterator[str]:
    """Yield a terminal line for each of `lines`, truncated to the terminal's width."""
    terminal_width = cells.get_terminal_width()
    iterator = iter(lines)
    while page := list(itertools.islice(iterator, _PAGE_SIZE)):
        location_width = min(max(measure_content(line.location) for line in page), terminal_width // 4)
        keyword_width = min(max(measure_content(line.keyword) for line in page), terminal_width // 3)
        context_width = max((terminal_width - location_width - keyword_width - 5) // 2, 1)
        is_mirrored = 2 * sum(map(_is_right_to_left, page)) > len(page)
        for line in page:
            location = render_cell([Span(line.location, "dim")], location_width, "right")
            left = render_cell(line.left, context_width, "right")
            rest = f"{render_cell(line.keyword, keyword_width)}  {render_cell(line.right, context_width)}"
            if is_mirrored:  # the mark keeps the trailing padding inside the isolate
                text = f"{left}  {rest}{cells.RIGHT_TO_LEFT_MARK}"
                yield f"{location} {cells.RIGHT_TO_LEFT_ISOLATE}{text}{cells.POP_ISOLATE}"
            else:
                yield f"{location} {left}  {_move_cursor(left, location_width + context_width + 3)}{rest}".rstrip(" ")


def _is_right_to_left(line: KeywordLine) -> bool:
    """Decide by the first strong character, as the bidirectional algorithm does."""
    text = "".join(span.text for span in (*line.left, *line.keyword, *line.right))
    return next((name for name in map(unicodedata.bidirectional, text) if name in ("L", "R", "AL")), "L") != "L"


def _move_cursor(preceding_text: str, column: int) -> str:
    """Return a move to `column` (from 0) if terminals disagree on the width of `preceding_text`."""
    is_ambiguous = any(
        unicodedata.category(character) == "Mc" or character in "\u200d\ufe0f" for character in preceding_text
    )
    return f"\x1b[{column + 1}G" if is_ambiguous and cells.supports_escape_sequences() else ""
