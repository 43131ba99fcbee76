"""Concordance lines and matches: aligned on the keyword, marked in plain text, or drawn as trees."""

import itertools
import unicodedata
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping, Sequence
from typing import NamedTuple

from hdstore.cli.render import cells
from hdstore.cli.render.cells import Span, get_terminal_width, measure_content, render_cell, wrap_content
from hdstore.results.concordance import CONTEXT_COLUMNS, ConcordanceLine
from hdstore.results.listing import BaseListing
from hdstore.results.marking import MarkedSentence, mark_row, split_text
from hdstore.results.matches import Match
from hdstore.results.views import map_rows
from hdstore.sentence import Sentence

_PAGE_SIZE = 1000  # the lines that share column widths
_KEYWORD_STYLE = "bold red"
_PARTNER_STYLE = "bold underline"
_LABEL_STYLE = "cyan"
_MAX_INDENT_LEVELS = 60
_NOTE_COLUMN = 26


class KeywordLine(NamedTuple):
    location: str
    left: Sequence[Span]
    keyword: Sequence[Span]
    right: Sequence[Span]


def format_keyword_lines(lines: Iterable[KeywordLine]) -> Iterator[str]:
    """Yield a terminal line for each of `lines`, truncated to the terminal's width."""
    terminal_width = get_terminal_width()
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


def format_concordance(
    rows: Iterable[ConcordanceLine | Match], context: int, shorten_name: Callable[[str], str]
) -> Iterator[str]:
    """Align the keywords in a column. With `context`, wrap each sentence and its neighbors as a paragraph."""
    lines = ((mark_row(row), f"{shorten_name(row.source)}:{row.line}") for row in rows)
    if not context:
        return format_keyword_lines(itertools.starmap(_make_keyword_line, lines))
    return itertools.chain.from_iterable(itertools.starmap(_format_paragraph, lines))


def format_marked_sentence(row: ConcordanceLine | Match) -> str:
    """Return the location, then the sentence with its marked tokens in «guillemets»."""
    return f"{row.source}:{row.line}: {mark_text(row)}"


def mark_text(row: ConcordanceLine | Match) -> str:
    """Return the text as written, with each marked token as «label:token»."""
    sentence, marks, _ = mark_row(row)
    return "".join(text if mark is None else _mark_word(text, mark) for text, _, mark in split_text(sentence, marks))


def tabulate_matches(matches: BaseListing[Match], context: int) -> BaseListing:
    """Return the rows for a pipe: the location, and the text with each node as «name:token»."""

    def get_values(match: Match) -> list[object]:
        neighbors = [match.text_before, match.text_after] if context else []
        return [match.source, match.line, mark_text(match), *neighbors]

    return map_rows(matches, ("source", "line", "text", *(CONTEXT_COLUMNS if context else ())), get_values)


def format_tree(row: ConcordanceLine | Match) -> Iterator[str]:
    """Draw the tree, with an asterisk at each marked node and on the path from a keyword to its partner."""
    sentence, marks, _ = mark_row(row)
    heading = format_marked_sentence(row)
    starred_nodes = set(marks)
    if isinstance(row, ConcordanceLine) and row.partner_position is not None:
        heading += f"  [{row.path_code}]"
        starred_nodes.update(*row.tree.find_route(row.position, row.partner_position))
    yield heading
    if sentence.scheme == "linear":
        yield from ("  plain text has no tree", "")
    else:
        yield from format_tree_nodes(sentence, marks, starred_nodes)


def format_tree_nodes(
    sentence: Sentence,
    labels: Mapping[int, str],
    starred_nodes: Collection[int],
    notes: Mapping[int, str] | None = None,
) -> Iterator[str]:
    """Yield a line for each node, and then an empty line. The `notes` of nodes form a column on the right."""
    tree = sentence.tree
    words = sentence.words
    tags = sentence.tags
    children: dict[int, list[int]] = {}
    visited = set()
    for node in range(len(words)):  # a phrase is ordered among its siblings by its first word
        while node >= 0 and node not in visited:
            visited.add(node)
            children.setdefault(tree.parents[node], []).append(node)
            node = tree.parents[node] if sentence.scheme == "constituency" else -1
    stack = [(root, "", "") for root in reversed(children[-1])]
    while stack:
        node, branch, indent = stack.pop()
        label = tree.labels[node] or "ROOT"
        if node < len(words):
            word = _mark_word(words[node], labels[node]) if node in labels else words[node]
            label = f"{label} {word} ({tags[node]})" if sentence.scheme == "dependency" else f"{label} {word}"
        line = f"{'*' if node in starred_nodes else ' '} {branch}{label}"
        yield f"{line:{_NOTE_COLUMN}}{notes[node]}" if notes and node in notes else line
        indent = indent[-3 * _MAX_INDENT_LEVELS :]
        for index, child in enumerate(reversed(children.get(node, []))):
            stack.append((child, indent + ("├─ " if index else "└─ "), indent + ("│  " if index else "   ")))
    yield ""


def _mark_word(word: str, label: str) -> str:
    return f"«{label}:{word}»" if label else f"«{word}»"


def _style_text(line: MarkedSentence) -> list[list[Span]]:
    """Return the styled text before, of and after the keyword."""
    parts = []
    for segments, style in zip(line.split_at_keyword(), (_PARTNER_STYLE, _KEYWORD_STYLE, _PARTNER_STYLE), strict=True):
        spans = []
        for text, _, mark in segments:
            if mark:
                spans.append(Span(f"{mark}:", _LABEL_STYLE))
            spans.append(Span(text) if mark is None else Span(text, style))
        parts.append(spans)
    return parts


def _make_keyword_line(line: MarkedSentence, location: str) -> KeywordLine:
    left, keyword, right = _style_text(line)
    left[-1:] = [span._replace(text=span.text.rstrip()) for span in left[-1:]]
    right[:1] = [span._replace(text=span.text.lstrip()) for span in right[:1]]
    return KeywordLine(location, left, keyword, right)


def _format_paragraph(line: MarkedSentence, location: str) -> Sequence[str]:
    before = line.sentence.text_before
    after = line.sentence.text_after
    spans = [
        Span(before and f"{before} ", "dim"),
        *itertools.chain(*_style_text(line)),
        Span(after and f" {after}", "dim"),
    ]
    heading = render_cell([Span(location, "bold")])
    return [heading, *map(render_cell, wrap_content(spans, get_terminal_width())), ""]
