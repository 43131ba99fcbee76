"""Terminal output is checked with the C library's character widths, which terminals use."""

import ctypes
import locale
import re
import sys

import pytest
from hypothesis import given
from hypothesis import strategies as st

from hdstore.cli.render.cells import Span, render_cell, wrap_content
from hdstore.cli.render.concordance import KeywordLine, format_keyword_lines
from hdstore.cli.render.table import arrange_panels, build_table

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="the reference is glibc's wcswidth")
TEXTS = st.lists(st.sampled_from(["a", "word", " ", "漢字", "बिल्ली", "ताज़ा", "e\u0301", "חלב", "\x1b"])).map("".join)


@pytest.fixture(autouse=True)
def terminal_environment(monkeypatch):
    monkeypatch.setenv("COLUMNS", "60")
    monkeypatch.setenv("TERM", "xterm")
    previous_locale = locale.setlocale(locale.LC_CTYPE)
    locale.setlocale(locale.LC_CTYPE, "C.UTF-8")
    yield
    locale.setlocale(locale.LC_CTYPE, previous_locale)


def measure_line(line):
    text = re.sub(r"\x1b\[[\d;]*[mG]", "", line)
    return ctypes.CDLL(None).wcswidth(text, len(text))


@given(TEXTS, st.integers(1, 30), st.sampled_from(["left", "right"]))
def test_a_cell_has_exactly_its_width(text, width, align):
    assert measure_line(render_cell([Span(text, "bold")], width, align)) == width


@given(TEXTS, st.integers(4, 30))
def test_wrapping_keeps_every_character(text, width):
    lines = ["".join(span.text for span in line) for line in wrap_content(text, width)]
    assert max(map(measure_line, lines)) <= width
    assert "".join(lines).replace(" ", "") == text.replace(" ", "").replace("\x1b", "\\x1b")


@given(st.lists(st.lists(st.tuples(TEXTS, st.integers(0, 10**6), TEXTS), max_size=3), max_size=4))
def test_tables_fit_the_terminal(tables):
    panels = [build_table(["word", "count", "phrase"], rows, ["title"]) for rows in tables]
    assert all(measure_line(line) == panel.width for panel in panels for line in panel.lines)
    assert all(measure_line(line) <= 60 for line in arrange_panels(panels))


@given(st.lists(st.tuples(TEXTS, TEXTS, TEXTS), min_size=1, max_size=5))
def test_keywords_start_in_one_column(rows):
    lines = [KeywordLine(location, [Span(left)], [Span("जल")], [Span(right)]) for location, left, right in rows]
    output = list(format_keyword_lines(lines))
    [column] = {measure_line(line.partition("जल")[0]) for line in output}
    assert max(map(measure_line, output)) <= 60
    assert set(re.findall(r"\x1b\[(\d+)G", "".join(output))) <= {str(column + 1)}


def test_each_right_to_left_cell_is_isolated():
    table = build_table(["word", "count", "phrase"], [["חלב", 3, "חלב קר"]], ["של"])
    assert re.findall("\u2068(.*?)\u2069", "".join(table.lines)) == ["של", "חלב", "חלב קר"]
    assert not any(line.startswith("\u2068") for line in table.lines)


def test_a_right_to_left_concordance_line_is_mirrored_as_a_unit():
    [line] = format_keyword_lines([KeywordLine("a:1", [Span("שתה")], [Span("חלב")], [Span("קר")])])
    assert re.fullmatch(".*a:1.* \u2067 +\u2068שתה\u2069 +\u2068חלב\u2069 +\u2068קר\u2069 +\u200f\u2069", line)
