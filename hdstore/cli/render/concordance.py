"""Concordance lines: aligned on the keyword, marked in plain text, or drawn as trees."""

import itertools
import os
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from typing import NamedTuple

from hdstore.cli.render.cells import Span, get_terminal_width, render_cell, wrap_content
from hdstore.cli.render.keyword_lines import KeywordLine, format_keyword_lines
from hdstore.results.concordance import ConcordanceLine, StoredSentence
from hdstore.sentence import Sentence

_KEYWORD_STYLE = "bold red"
_PARTNER_STYLE = "bold underline"
_LABEL_STYLE = "cyan"
_MAX_INDENT_LEVELS = 60


class MarkedSentence(NamedTuple):
    sentence: StoredSentence
    keyword: range  # token indexes
    labels: Mapping[int, str]  # of the marked tokens, by index; a label may be empty


def format_concordance(lines: Iterable[ConcordanceLine], context: int = 0) -> Iterator[str]:
    return format_marked_lines(map(_mark_line, lines), context)


def format_marked_lines(lines: Iterable[MarkedSentence], context: int) -> Iterator[str]:
    """Align the keywords in a column. With `context`, wrap each sentence and its neighbours as a paragraph."""
    if not context:
        return format_keyword_lines(map(_split_at_keyword, lines))
    return itertools.chain.from_iterable(map(_format_paragraph, lines))


def format_marked_sentence(line: ConcordanceLine) -> str:
    """Return the location, then the sentence with the keyword and its partner in «guillemets»."""
    return f"{line.source}:{line.line}: {mark_text(line, _mark_line(line).labels)}"


def mark_text(sentence: Sentence, labels: Mapping[int, str]) -> str:
    """Return the text as written, with each labelled token as «label:token»."""
    text = sentence.text
    parts = list[str]()
    offset = 0
    for (start, end), label in _merge_labels(sentence, labels).items():
        parts += text[offset:start], _mark_word(text[start:end], label)
        offset = end
    return "".join(parts) + text[offset:]


def format_tree(line: ConcordanceLine) -> Iterator[str]:
    """An asterisk marks the nodes on the path from the keyword to its partner."""
    labels = _mark_line(line).labels
    route = () if line.partner_position is None else line.tree.find_route(line.position, line.partner_position)
    yield format_marked_sentence(line) + (f"  [{line.path_code}]" if line.path_code else "")
    yield from format_tree_nodes(line, labels, {*labels, *itertools.chain(*route)})


def format_tree_nodes(sentence: Sentence, labels: Mapping[int, str], starred_nodes: Collection[int]) -> Iterator[str]:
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


def _mark_line(line: ConcordanceLine) -> MarkedSentence:
    keyword = range(line.position, line.position + line.token_count)
    partners = [] if line.partner_position is None else [line.partner_position]
    return MarkedSentence(line, keyword, dict.fromkeys([*keyword, *partners], ""))


def _merge_labels(sentence: Sentence, labels: Mapping[int, str]) -> dict[tuple[int, int], str]:
    """Return the labels by character span, in text order. The words of a multiword token share a span."""
    spans = sentence.spans
    merged = dict[tuple[int, int], str]()
    for index in sorted(labels):
        merged[spans[index]] = ",".join(filter(None, [merged.get(spans[index]), labels[index]]))
    return merged


def _split_text(line: MarkedSentence) -> list[list[Span]]:
    """Return the styled text before, of and after the keyword."""
    sentence, keyword, labels = line
    text = sentence.text
    spans = sentence.spans
    merged = _merge_labels(sentence, labels)
    start, end = (spans[keyword[0]][0], spans[keyword[-1]][1]) if keyword else (0, 0)
    parts = []
    for offset, stop, style in (
        (0, start, _PARTNER_STYLE),
        (start, end, _KEYWORD_STYLE),
        (end, len(text), _PARTNER_STYLE),
    ):
        part: list[Span] = []
        for (low, high), label in merged.items():
            if offset <= low < stop:
                part += Span(text[offset:low]), Span(label and f"{label}:", _LABEL_STYLE), Span(text[low:high], style)
                offset = high
        parts.append([*part, Span(text[offset:stop])])
    return parts


def _split_at_keyword(line: MarkedSentence) -> KeywordLine:
    (*left, last), keyword, (first, *right) = _split_text(line)
    location = f"{os.path.basename(line.sentence.source)}:{line.sentence.line}"
    return KeywordLine(location, [*left, Span(last.text.rstrip())], keyword, [Span(first.text.lstrip()), *right])


def _format_paragraph(line: MarkedSentence) -> Sequence[str]:
    sentence = line.sentence
    before = line.sentence.text_before
    after = line.sentence.text_after
    spans = [
        Span(before and f"{before} ", "dim"),
        *itertools.chain(*_split_text(line)),
        Span(after and f" {after}", "dim"),
    ]
    heading = render_cell([Span(f"{os.path.basename(sentence.source)}:{sentence.line}", "bold")])
    return [heading, *map(render_cell, wrap_content(spans, get_terminal_width())), ""]
