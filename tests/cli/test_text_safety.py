"""Words stay text, wherever they are shown."""

import csv
import io
import itertools
import json
import sys
from xml.etree import ElementTree

import pytest

from hdstore.results.listing import escape_controls

UNSAFE_WORDS = [
    "[bold]",
    "[/red]",
    "\x1b[31mred",
    "=1+1",
    "<script>",
    "$x$",
    "$\\bad{$",
    "%",
    "_",
    "'; --",
    "\u202eb",
    ":smile:",
]


@pytest.fixture
def unsafe_text_store(store):
    rows = "1\t{0}\t_\t{0}\t_\t_\t2\t{0}\t_\t_\n2\tword\t_\tX\t_\t_\t0\troot\t_\t_\n"
    store.add(
        [rows.format(word) for word in UNSAFE_WORDS] * 5 + [rows.format("one").replace("word", "other")],
        source="[/red]\x1b]0;x",
    )
    return store


@pytest.mark.parametrize("terminal", [False, True])
@pytest.mark.parametrize(
    "arguments",
    [
        "words",
        "tags",
        "sketch word --roles 0",
        "contexts word",
        "sentences word -n 0",
        "sentences word --tree -n 0",
        "compare word other --roles 0",
    ],
)
def test_terminals_and_pipes(arguments, terminal, unsafe_text_store, cli, monkeypatch):
    monkeypatch.setattr(type(sys.stdout), "isatty", lambda self: terminal, raising=False)
    monkeypatch.setenv("NO_COLOR", "1")
    monkeypatch.setenv("COLUMNS", "200")
    name, *rest = arguments.split()
    shown = cli(name, unsafe_text_store.path, *rest).stdout
    assert "\x1b" not in shown and "\u202e" not in shown
    assert all(escape_controls(word) in shown for word in UNSAFE_WORDS if any(map(str.isalnum, word)))


def test_messages(unsafe_text_store, cli):
    assert "\x1b" not in cli("sketch", unsafe_text_store.path, "\x1b[31mre").stderr


def test_csv_has_no_formulas_and_json_loses_nothing(unsafe_text_store, cli):
    cells = [row[0] for row in csv.reader(io.StringIO(cli("words", unsafe_text_store.path, "--csv").stdout))]
    assert "'=1+1" in cells and "=1+1" not in cells and "[bold]" in cells
    text = cli("words", unsafe_text_store.path, "--json").stdout
    assert "\u202e" not in text and {row["word"] for row in json.loads(text)} > set(UNSAFE_WORDS)


def test_notebook_tables(unsafe_text_store):
    page = unsafe_text_store.words()._repr_html_()
    assert {"".join(cell.itertext()) for cell in ElementTree.fromstring(page).iter("td")} > set(
        map(escape_controls, UNSAFE_WORDS)
    )
    assert "$x$" not in page


def test_plots(unsafe_text_store, tmp_path):
    unsafe_text_store.plot(UNSAFE_WORDS, output=tmp_path / "map.svg", k=0)
    labels = {node.text for node in ElementTree.parse(tmp_path / "map.svg").iter("{http://www.w3.org/2000/svg}text")}
    assert labels == set(map(escape_controls, UNSAFE_WORDS))


def test_plot_labels_do_not_overlap(topic_store, tmp_path):
    figure = topic_store.plot("dog", "furry", "slept", output=tmp_path / "map.png", k=20)
    boxes = [label.get_window_extent() for label in figure.axes[0].texts]
    assert len(boxes) > 30 and not any(a.overlaps(b) for a, b in itertools.combinations(boxes, 2))
    assert (tmp_path / "map.png").read_bytes().startswith(b"\x89PNG")
