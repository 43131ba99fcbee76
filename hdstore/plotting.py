"""Figures drawn with matplotlib: their files, their formats and the user's text in them."""

from __future__ import annotations

import errno
import os
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from hdstore.corpus.outputs import open_output_file
from hdstore.errors import ArgumentError, FileError, import_optional
from hdstore.parameters import PathLike
from hdstore.results.listing import escape_controls
from hdstore.storage.database import Database

COLORS = ("#0072b2", "#d55e00", "#007a5a", "#a64d86", "#8a6d00", "#444444", "#5b3cc4", "#b00020")

_MAX_LABEL_LENGTH = 40
_STYLE = {"text.parse_math": False, "text.usetex": False, "axes.formatter.use_mathtext": False, "svg.fonttype": "none"}


def check_plot_output(path: PathLike | None) -> None:
    """Require matplotlib, a supported suffix and an existing directory. Call this before a long computation."""
    import_optional("matplotlib", "plot")
    if path is not None and Path(path).suffix.lower() not in (".png", ".svg"):
        raise ArgumentError(f"a plot's file must end in .png or .svg, not {Path(path).name!r}")
    if path is not None and not os.path.isdir(Path(os.path.expanduser(path)).parent):
        raise FileError(f"cannot write {path}: {os.strerror(errno.ENOENT)}", path=os.fspath(path))


def format_label(text: str) -> str:
    """Return a user's text as a label: truncated, with its control characters escaped."""
    return escape_controls(text if len(text) <= _MAX_LABEL_LENGTH else text[: _MAX_LABEL_LENGTH - 1] + "…")


@contextmanager
def draw_figure(database: Database, path: PathLike | None, size: tuple[float, float]) -> Iterator[Any]:
    """Yield a matplotlib `Figure` of `size` inches. If the block succeeds, save it atomically to `path`, if any.

    No text is parsed as TeX or mathtext, so a logarithmic axis needs a plain tick formatter, such as "{x:,g}".
    """
    check_plot_output(path)
    import matplotlib
    from matplotlib.backends.backend_agg import FigureCanvasAgg
    from matplotlib.figure import Figure

    with warnings.catch_warnings(), matplotlib.rc_context(_STYLE):
        warnings.filterwarnings("ignore", "Glyph .* missing|Matplotlib currently does not support")
        figure = Figure(figsize=size, dpi=120)
        FigureCanvasAgg(figure)
        yield figure
        if path is not None:
            format = Path(path).suffix[1:].lower()
            with open_output_file(database, path) as file:
                figure.savefig(file, format=format)
            if format == "png" and _has_missing_glyphs(figure):
                notice = "matplotlib's font lacks some of these letters; an SVG file will show them"
                database.resources.progress.notice(notice)


def _has_missing_glyphs(figure: Any) -> bool:
    from matplotlib.font_manager import FontProperties, findfont, get_font
    from matplotlib.text import Text

    glyphs = get_font(findfont(FontProperties())).get_charmap()
    characters = {char for label in figure.findobj(Text) for char in label.get_text()} - {"\n"}
    return any(ord(char) not in glyphs for char in characters)
