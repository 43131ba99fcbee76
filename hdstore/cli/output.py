"""Writes a command's result as a terminal table, tab-separated lines, JSON or CSV."""

import itertools
import sys
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from typing import Any, Literal

from typer import BadParameter

from hdstore.cli.render.table import format_listing
from hdstore.cli.streams import print_diagnostic
from hdstore.results.listing import BaseListing, Listing, escape_controls, format_cell
from hdstore.results.serialization import iter_csv, iter_json

OutputFormat = Literal["terminal", "plain", "json", "csv"]
TERMINAL_ROW_LIMIT = 40


def select_format(as_json: bool, as_csv: bool) -> OutputFormat:
    if as_json and as_csv:
        raise BadParameter("give --json or --csv, not both")
    return "json" if as_json else "csv" if as_csv else "terminal" if sys.stdout.isatty() else "plain"


def resolve_limit(limit: int | None, terminal_limit: int = TERMINAL_ROW_LIMIT) -> int | None:
    """Convert the value of --limit to the `limit` argument of `Store`."""
    return terminal_limit if limit is None and sys.stdout.isatty() else limit or None


@dataclass
class Output:
    """What a command prints. Pass generators as lines, so that only the selected format is computed.

    result: the value for JSON. If it is a listing, it also supplies the rows of the other formats.
    rows: the rows for CSV, pipes and terminals, if they differ from `result`.
    csv_rows: returns the rows for CSV alone, such as with columns that need a header.
    lines: text for pipes and terminals, instead of the rows. Its control characters are escaped on output.
    terminal_lines: text for terminals, instead of either. It is written as is, so build it with `render.cells`.
    """

    result: Any = None
    rows: BaseListing | None = None
    lines: Iterable[str] | None = None
    terminal_lines: Iterable[str] | None = None
    csv_rows: Callable[[], BaseListing] | None = None
    exit_status: int = 0

    def write(self, output_format: OutputFormat) -> None:
        rows = next(listing for listing in (self.rows, self.result, Listing()) if isinstance(listing, BaseListing))
        if output_format == "json":
            sys.stdout.writelines(itertools.chain(iter_json(self.result), "\n"))
        elif output_format == "csv":
            sys.stdout.writelines(iter_csv(rows if self.csv_rows is None else self.csv_rows()))
        else:
            sys.stdout.writelines(f"{line}\n" for line in self._select_lines(rows, output_format == "terminal"))
        if sys.stdout.isatty() and (rows.total or 0) > len(rows):
            print_diagnostic(f"{len(rows):,} of {rows.total:,} rows; --limit 0 gives all")
        elif output_format == "terminal" and rows.columns and not rows:
            print_diagnostic("nothing found")

    def _select_lines(self, rows: BaseListing, is_terminal: bool) -> Iterable[str]:
        if is_terminal and self.terminal_lines is not None:
            return self.terminal_lines
        if self.lines is not None:
            return map(escape_controls, self.lines)
        if is_terminal:
            return format_listing(rows)
        return ("\t".join(map(format_cell, rows.values(row))) for row in rows)
