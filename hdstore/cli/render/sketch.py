"""Sketches and comparisons: a header, then one table for each role."""

import itertools
from collections.abc import Callable, Iterator, Sequence

from hdstore.cli.render.cells import (
    Alignment,
    Content,
    Span,
    get_terminal_width,
    measure_content,
    render_cell,
    wrap_content,
)
from hdstore.cli.render.table import Panel, arrange_panels, build_table
from hdstore.results.concordance import ConcordanceLine
from hdstore.results.listing import LexemeCount
from hdstore.results.marking import mark_row, split_text
from hdstore.results.senses import Senses
from hdstore.results.sketch import Comparison, ComparisonTable, Headword, Sketch, SketchTable, Spread
from hdstore.sentence import ABSENT

_MIN_TABLE_WIDTH = 38
_MAX_TABLE_WIDTH = 60
_TABLE_GAP = 4
_LABEL_WIDTH = 7
_SIDE_STYLES = {"both": "", "a": "green", "b": "magenta"}


def format_sketch(sketch: Sketch, shorten_name: Callable[[str], str]) -> Iterator[str]:
    yield from _format_header(sketch.headword, shorten_name)
    if not sketch:
        return
    yield ""
    width = get_terminal_width()
    if "examples" in sketch.columns:
        yield from arrange_panels([_build_sketch_table(table, width) for table in sketch.tables])
        return
    column_count = max(min((width + _TABLE_GAP) // (_MIN_TABLE_WIDTH + _TABLE_GAP), len(sketch.tables)), 1)
    width = min((width + _TABLE_GAP) // column_count - _TABLE_GAP, _MAX_TABLE_WIDTH)
    yield from arrange_panels([_build_sketch_table(table, width) for table in sketch.tables])


def format_senses(senses: Senses) -> Iterator[str]:
    width = get_terminal_width()
    headword = senses.headword
    yield from _format_header(headword._replace(spread=Spread("", [], 0, 0)), str)
    for sense in senses:
        yield ""
        yield render_cell([Span(f"sense {sense.sense}", "bold"), Span(f"  {sense.count:,} ({sense.share:.0%})")])
        similar = [f"{answer.word}?" if answer.uncertain else answer.word for answer in sense.similar]
        for label, items in (("like", similar), ("in", [row.phrase for row in sense.collocates])):
            if items:
                yield render_cell([Span(label, "dim")], _LABEL_WIDTH) + render_cell(
                    _join_items(items, width - _LABEL_WIDTH)
                )
        for example in sense.examples:
            lines = wrap_content(_style_example(example), width - _LABEL_WIDTH)
            for index, line in enumerate(lines):
                yield ("" if index else "- ").rjust(_LABEL_WIDTH) + render_cell(line)


def format_summary(headword: Headword, shorten_name: Callable[[str], str]) -> Iterator[str]:
    yield from (render_cell(_format_frequency(headword)), "")
    parts = [
        (name, *part[1:])
        for name, part in zip(_name_parts(headword.spread, shorten_name), headword.spread.parts, strict=True)
    ]
    tables: list[tuple[list[str], Sequence[Sequence[object]]]] = [
        (["form", "count"], headword.forms),
        (
            [headword.spread.key, "count", "per million"],
            [(name, count, f"{rate:11,.1f}") for name, count, rate in parts],
        ),
        (["also", "tag", "count"], headword.alternatives),
    ]
    yield from arrange_panels([build_table(headings, rows) for headings, rows in tables if rows])


def format_comparison(comparison: Comparison, subcorpora: tuple[str, str]) -> Iterator[str]:
    for side, headword, subcorpus in zip("ab", (comparison.a, comparison.b), subcorpora, strict=True):
        label = Span(f"{side.upper()}  ", f"bold {_SIDE_STYLES[side]}")
        spans = [label, *_format_frequency(headword), Span(f"  {subcorpus}" if subcorpus else "")]
        yield from map(render_cell, wrap_content(spans, get_terminal_width()))
    if comparison:
        yield ""
        yield from arrange_panels(list(map(_build_comparison_table, comparison.tables)))


def _get_display_name(headword: Headword) -> str:
    return headword.word if " + " in headword.word else headword.lemma


def _format_frequency(headword: Headword) -> list[Span]:
    name = _get_display_name(headword)
    figures = f"  {headword.frequency:,} ({headword.per_million:,.1f} per million)"
    return [Span(name, "bold"), Span(f" {headword.tag}" if headword.tag else ""), Span(figures)]


def _format_header(headword: Headword, shorten_name: Callable[[str], str]) -> Iterator[str]:
    width = get_terminal_width()
    spread = headword.spread
    yield render_cell(_format_frequency(headword), width).rstrip(" ")
    parts = [
        f"{name} {part.count:,}"
        for name, part in zip(_name_parts(spread, shorten_name), spread.parts, strict=True)
        if part.count
    ]
    if parts and spread.matching_part_count < spread.part_count:
        parts[0] = f"{spread.matching_part_count:,} of {spread.part_count:,}: {parts[0]}"
    own_name = _get_display_name(headword)
    alternatives = [f"{_format_lexeme(item, own_name)} {item.count:,}" for item in headword.alternatives]
    lines = [
        ("forms", [f"{item.form} {item.count:,}" for item in headword.forms]),
        ("also", alternatives),
        (spread.key, parts if spread.part_count > 1 else []),
    ]
    label_width = max(_LABEL_WIDTH, measure_content(spread.key) + 1)
    for label, items in lines:
        if items:
            text = _join_items(items, width - label_width)
            yield (render_cell([Span(label, "dim")], label_width) + render_cell(text, width - label_width)).rstrip(" ")


def _format_lexeme(lexeme: LexemeCount, headword_lemma: str) -> str:
    """Omit the lemma if it is the headword's."""
    if lexeme.lemma == headword_lemma:
        return "untagged" if lexeme.tag == ABSENT else lexeme.tag
    return lexeme.lemma if lexeme.tag == ABSENT else f"{lexeme.lemma} {lexeme.tag}"


def _join_items(items: list[str], width: int) -> str:
    """Join as many whole items as fit `width`."""
    text = ", ".join(items)
    for count in range(min(len(items) - 1, width), 0, -1):
        if measure_content(text) <= width:
            break
        text = ", ".join([*items[:count], "…"])
    return text


def _name_parts(spread: Spread, shorten_name: Callable[[str], str]) -> list[str]:
    return [shorten_name(part.value) if spread.key == "source" else part.value for part in spread.parts]


def _build_sketch_table(table: SketchTable, width: int) -> Panel:
    rows: list[list[Content]] = [
        [row.word, f"{row.count:,}", f"{row.log_dice:.1f}", [Span(row.phrase, "dim")]] for row in table.rows
    ]
    widths = [max(map(measure_content, column)) for column in zip(*rows, strict=True)]
    widths[0] = min(widths[0], max(width // 2, 1))
    widths[3] = max(width - sum(widths[:3]) - 4, 0)
    gaps = [" ", " ", "  ", ""]
    lines = [_render_title(table.title, f"{table.total:,}", "count, logDice", width), "─" * width]
    for row, cells in zip(table.rows, rows, strict=True):
        lines.append(_render_row(cells, widths, ["left", "right", "right", "left"], gaps))
        for example in row.examples:
            example_lines = wrap_content(_style_example(example), width - 4)
            lines += ["    " + render_cell(line, width - 4) for line in example_lines]
    return Panel(lines, width)


def _render_title(title: str, total: str, legend: str, width: int) -> str:
    spans = [Span(title, "bold"), Span(f" {total}")]
    remaining_width = width - measure_content(spans)
    if remaining_width <= len(legend):
        return render_cell(spans, width)
    return render_cell(spans) + render_cell([Span(legend, "dim")], remaining_width, "right")


def _render_row(cells: Sequence[Content], widths: list[int], alignments: list[Alignment], gaps: list[str]) -> str:
    return "".join(itertools.chain(*zip(map(render_cell, cells, widths, alignments), gaps, strict=True)))


def _style_example(line: ConcordanceLine) -> list[Span]:
    sentence, marks, _ = mark_row(line)
    return [Span(segment.text, "" if segment.mark is None else "bold") for segment in split_text(sentence, marks)]


def _build_comparison_table(table: ComparisonTable) -> Panel:
    """The rows go from those typical of A, through the shared ones, to those typical of B."""
    width = min(_MIN_TABLE_WIDTH, get_terminal_width())
    rows: list[list[Content]] = [[[Span(text, "dim")] for text in ("", "", "A", "logD", "B", "logD")]]
    for row in sorted(table.rows, key=lambda row: ("a", "both", "b").index(row.side)):
        scores = ["-" if score is None else f"{score:.1f}" for score in (row.log_dice_a, row.log_dice_b)]
        side = "=" if row.side == "both" else row.side.upper()
        words = [[Span(text, _SIDE_STYLES[row.side])] for text in (side, row.word)]
        rows.append([*words, f"{row.count_a:,}", scores[0], f"{row.count_b:,}", scores[1]])
    widths = [max(map(measure_content, column)) for column in zip(*rows, strict=True)]
    widths[1] += max(width - sum(widths) - 6, 1 - widths[1])
    alignments: list[Alignment] = ["left", "left", "right", "right", "right", "right"]
    header, *body = (_render_row(cells, widths, alignments, [" ", " ", " ", "  ", " ", ""]) for cells in rows)
    title = _render_title(table.title, f"{table.total_a:,} / {table.total_b:,}", "", width)
    return Panel([title, header, "─" * width, *body], width)
