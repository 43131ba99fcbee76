"""Concordance lines and matches: aligned on the keyword, marked in plain text, or drawn as trees."""

import itertools
import os
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence

from hdstore.cli.render.cells import Span, get_terminal_width, render_cell, wrap_content
from hdstore.cli.render.keyword_lines import KeywordLine, format_keyword_lines
from hdstore.results.concordance import CONTEXT_COLUMNS, ConcordanceLine
from hdstore.results.listing import BaseListing
from hdstore.results.marking import MarkedSentence, mark_row, split_text
from hdstore.results.matches import Match
from hdstore.results.views import map_rows
from hdstore.sentence import Sentence

_KEYWORD_STYLE = "bold red"
_PARTNER_STYLE = "bold underline"
_LABEL_STYLE = "cyan"
_MAX_INDENT_LEVELS = 60


def format_concordance(rows: Iterable[ConcordanceLine | Match], context: int = 0) -> Iterator[str]:
    """Align the keywords in a column. With `context`, wrap each sentence and its neighbors as a paragraph."""
    lines = map(mark_row, rows)
    if not context:
        return format_keyword_lines(map(_make_keyword_line, lines))
    return itertools.chain.from_iterable(map(_format_paragraph, lines))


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
    yield from _format_tree_nodes(sentence, marks, starred_nodes)


def _format_tree_nodes(sentence: Sentence, labels: Mapping[int, str], starred_nodes: Collection[int]) -> Iterator[str]:
    """Yield a line for each node, and then an empty line."""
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
        yield f"{'*' if node in starred_nodes else ' '} {branch}{label}"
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


def _make_keyword_line(line: MarkedSentence) -> KeywordLine:
    left, keyword, right = _style_text(line)
    left[-1:] = [span._replace(text=span.text.rstrip()) for span in left[-1:]]
    right[:1] = [span._replace(text=span.text.lstrip()) for span in right[:1]]
    return KeywordLine(_format_location(line.sentence), left, keyword, right)


def _format_paragraph(line: MarkedSentence) -> Sequence[str]:
    before = line.sentence.text_before
    after = line.sentence.text_after
    spans = [
        Span(before and f"{before} ", "dim"),
        *itertools.chain(*_style_text(line)),
        Span(after and f" {after}", "dim"),
    ]
    heading = render_cell([Span(_format_location(line.sentence), "bold")])
    return [heading, *map(render_cell, wrap_content(spans, get_terminal_width())), ""]


def _format_location(sentence: Sentence) -> str:
    return f"{os.path.basename(sentence.source)}:{sentence.line}"
