from xml.etree import ElementTree

import pytest

import hdstore
from hdstore.plotting import draw_figure, format_label

pytest.importorskip("matplotlib")


@pytest.fixture
def database(tmp_path):
    with hdstore.create(tmp_path / "words.hd", dim=64) as store:
        yield store._database


def test_titles_ticks_and_legends_are_literal(database, tmp_path):
    texts = [r"$\frac$", "$a^2$ <b>", "5$ & 6$"]
    with draw_figure(database, tmp_path / "chart.SVG", (4, 3)) as figure:
        axes = figure.add_subplot(title=texts[0])
        axes.plot([texts[1]], [1], label=texts[2])
        axes.legend()
        axes.set_xlabel(format_label("bell\a"))
    assert set(texts) <= set(ElementTree.parse(tmp_path / "chart.SVG").getroot().itertext())


def test_a_failed_drawing_leaves_the_old_file(database, tmp_path):
    path = tmp_path / "chart.png"
    path.write_bytes(b"old")
    with pytest.raises(ZeroDivisionError), draw_figure(database, path, (4, 3)):
        raise ZeroDivisionError
    assert path.read_bytes() == b"old"
