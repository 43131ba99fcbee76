"""Terminal cells: text that is escaped, styled, directionally isolated and fitted to a width.

Widths follow wcwidth(3), as terminals do. Rich and the wcwidth package give spacing marks, such as most Devanagari
vowel signs, no width, so their columns drift.
"""

import itertools
import os
import shutil
import unicodedata
from collections.abc import Iterator, Sequence
from functools import cache
from typing import Literal, NamedTuple

from hdstore.results.listing import escape_controls

FIRST_STRONG_ISOLATE = "\u2068"
RIGHT_TO_LEFT_ISOLATE = "\u2067"
POP_ISOLATE = "\u2069"
RIGHT_TO_LEFT_MARK = "\u200f"
_SGR_CODES = {"bold": 1, "dim": 2, "italic": 3, "underline": 4}
_SGR_CODES |= {"red": 31, "green": 32, "yellow": 33, "blue": 34, "magenta": 35, "cyan": 36}


class Span(NamedTuple):
    """Unescaped text. `style` is a space-separated list of names such as "bold red"."""

    text: str
    style: str = ""


Content = str | Sequence[Span]
Alignment = Literal["left", "right"]


def get_terminal_width() -> int:
    return shutil.get_terminal_size().columns


def supports_escape_sequences() -> bool:
    return os.environ.get("TERM") != "dumb"


@cache
def _measure_character(character: str) -> int:
    is_jamo_suffix = "\u1160" <= character <= "\u11ff" or "\ud7b0" <= character <= "\ud7ff"
    if is_jamo_suffix or (unicodedata.category(character) in ("Mn", "Me", "Cf") and character != "\xad"):
        return 0
    return 2 if unicodedata.east_asian_width(character) in "WF" else 1


def measure_text(text: str) -> int:
    """Return the number of terminal columns that escaped, unstyled `text` occupies."""
    return len(text) if text.isascii() else sum(map(_measure_character, text))


def measure_content(content: Content) -> int:
    return sum(measure_text(span.text) for span in _escape_spans(content))


def contains_right_to_left(text: str) -> bool:
    return not text.isascii() and any(unicodedata.bidirectional(character) in ("R", "AL", "AN") for character in text)


def render_cell(content: Content, width: int | None = None, align: Alignment = "left") -> str:
    """Return `content` in exactly `width` columns, or at its own width if that is None.

    Excess text is replaced by an ellipsis on the side opposite to `align`. Right-to-left text is isolated, so that a
    terminal cannot reorder it with neighboring cells.
    """
    spans = _escape_spans(content)
    content_width = measure_content(content)
    width = content_width if width is None else width
    if content_width > width:
        spans = _truncate_spans(spans, width, align)
    text = "".join(map(_apply_style, spans))
    if contains_right_to_left(text):
        text = f"{FIRST_STRONG_ISOLATE}{text}{POP_ISOLATE}"
    padding = " " * (width - sum(measure_text(span.text) for span in spans))
    return text + padding if align == "left" else padding + text


def wrap_content(content: Content, width: int) -> list[list[Span]]:
    """Split `content` into lines of at most `width` columns, at spaces where possible."""
    if measure_content(content) <= width:
        return [_escape_spans(content)]
    lines: list[list[Span]] = [[]]
    line_width = 0
    for cluster in _iter_clusters(_escape_spans(content)):
        line_width += measure_text(cluster.text)
        if line_width > width and (line := lines[-1]):
            line.append(cluster)
            space = next((index for index in range(len(line) - 1, 0, -1) if line[index].text == " "), None)
            lines[-1:] = [line[:-1], line[-1:]] if space is None else [line[:space], line[space + 1 :]]
            line_width = measure_content(lines[-1])
        else:
            lines[-1].append(cluster)
    return list(map(_merge_spans, lines))


def _escape_spans(content: Content) -> list[Span]:
    spans = [Span(content)] if isinstance(content, str) else content
    return [Span(escape_controls(span.text), span.style) for span in spans]


def _iter_clusters(spans: list[Span]) -> Iterator[Span]:
    """Yield each base character with its combining marks."""
    for text, style in spans:
        start = 0
        for index in range(1, len(text) + 1):
            if index == len(text) or not unicodedata.category(text[index]).startswith("M"):
                yield Span(text[start:index], style)
                start = index


def _merge_spans(spans: list[Span]) -> list[Span]:
    groups = itertools.groupby(spans, lambda span: span.style)
    return [Span("".join(span.text for span in group), style) for style, group in groups]


def _truncate_spans(spans: list[Span], width: int, align: Alignment) -> list[Span]:
    step = 1 if align == "left" else -1
    kept = []
    remaining_width = width - 1
    for cluster in list(_iter_clusters(spans))[::step]:
        remaining_width -= measure_text(cluster.text)
        if remaining_width < 0:
            break
        kept.append(cluster)
    return _merge_spans([*kept, Span("…")][::step]) if width > 0 else []


def _apply_style(span: Span) -> str:
    if not (span.style and span.text and supports_escape_sequences()) or os.environ.get("NO_COLOR"):
        return span.text
    codes = ";".join(str(_SGR_CODES[name]) for name in span.style.split())
    return f"\x1b[{codes}m{span.text}\x1b[0m"
