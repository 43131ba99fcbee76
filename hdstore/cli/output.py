"""Writes a command's result as a terminal table, tab-separated lines, JSON or CSV."""

import codecs
import itertools
import sys
from collections.abc import Callable, Container, Iterable, Sequence
from dataclasses import dataclass
from typing import Any, Literal

from typer import BadParameter

from hdstore.cli.process import print_diagnostic
from hdstore.cli.render.summaries import format_properties, list_properties
from hdstore.cli.render.table import format_listing
from hdstore.results.listing import BaseListing, Listing, WordChoice, escape_controls, format_cell
from hdstore.results.serialization import iter_csv, iter_json, to_json_value
from hdstore.results.views import flatten_rows
from hdstore.settings import Settings

OutputFormat = Literal["terminal", "plain", "json", "csv"]
_MAX_ALTERNATIVE_COUNT = 4


def select_output_format(as_json: bool, as_csv: bool) -> OutputFormat:
    if as_json and as_csv:
        raise BadParameter("give --json or --csv, not both")
    return "json" if as_json else "csv" if as_csv else "terminal" if sys.stdout.isatty() else "plain"


def format_choice(choice: WordChoice, settings: Settings, option_names: Container[str]) -> str | None:
    """Describe the lexeme that a query took, or return None if there was no choice that the user could have made."""
    lemmas = {choice.lemma, *(item.lemma for item in choice.alternatives)}
    if lemmas == {settings.make_search_key(choice.spelling)} or (len(lemmas) == 1 and "exact" not in option_names):
        return None
    lexeme = f"{choice.lemma} {choice.tag}" if choice.tag else choice.lemma
    text = f"{choice.spelling!r} is taken as {lexeme}"
    if not choice.alternatives:
        return text
    alternatives = [f"{item.lemma} {item.tag} {item.count:,}" for item in choice.alternatives]
    if len(alternatives) > _MAX_ALTERNATIVE_COUNT:
        alternatives[_MAX_ALTERNATIVE_COUNT:] = ["…"]
    text += f"; also {', '.join(alternatives)}"
    selectors = ["exact", "tag"] if choice.tag else ["exact"]
    flags = [f"--{name}" for name in selectors if name in option_names]
    return f"{text}; to select one, give its lemma with {' and '.join(flags)}" if flags else text


def _write_csv(rows: BaseListing) -> None:
    """A terminal gets text in its own encoding, without the byte order mark."""
    if sys.stdout.isatty():
        sys.stdout.writelines(codecs.iterdecode(iter_csv(rows), "utf-8-sig"))
    else:
        sys.stdout.flush()
        sys.stdout.buffer.writelines(iter_csv(rows))


@dataclass
class Output:
    """What a command prints. Pass generators as lines, so that only the selected format is computed.

    result: the value for JSON. If it is a listing, it also supplies the rows of the other formats.
    rows: the rows for CSV, pipes and terminals, if they differ from `result`.
    csv_rows: returns the rows for CSV alone, such as with columns that need a header.
    lines: text for pipes and terminals, instead of the rows. Its control characters are escaped on output.
    terminal_lines: text for terminals, instead of either. It is written as is, so build it with `render.cells`.
    shows_choices: whether `terminal_lines` name the lexeme that the query took, and its alternatives.
    """

    result: Any = None
    rows: BaseListing | None = None
    lines: Iterable[str] | None = None
    terminal_lines: Iterable[str] | None = None
    csv_rows: Callable[[], BaseListing] | None = None
    exit_status: int = 0
    shows_choices: bool = False

    @classmethod
    def from_result(cls, result: Any) -> "Output":
        """Present any result: a listing as its rows, an object as its fields, and other values one to a line."""
        if result is None or isinstance(result, BaseListing):
            return cls(result)
        value = to_json_value(result)
        if isinstance(value, dict):
            properties = list_properties(value)
            return cls(value, properties, format_properties(properties))
        values = value if isinstance(value, list) else [value]
        return cls(value, Listing([[item] for item in values], ["value"]), map(format_cell, values))

    def list_unreported_choices(self, output_format: OutputFormat) -> Sequence[WordChoice]:
        """Return the choices of lexemes that a terminal needs a diagnostic for."""
        is_reported = self.shows_choices and output_format == "terminal"
        return (
            self.result.choices
            if isinstance(self.result, BaseListing) and sys.stdout.isatty() and not is_reported
            else ()
        )

    def write(self, output_format: OutputFormat, empty_reason: str = "") -> None:
        rows = next(listing for listing in (self.rows, self.result, Listing()) if isinstance(listing, BaseListing))
        if output_format == "json":
            sys.stdout.writelines(itertools.chain(iter_json(self.result), "\n"))
        elif output_format == "csv":
            _write_csv(flatten_rows(rows if self.csv_rows is None else self.csv_rows()))
        else:
            sys.stdout.writelines(f"{line}\n" for line in self._select_lines(rows, output_format == "terminal"))
        if isinstance(self.result, BaseListing) and (total := self.result.sampled_from):
            print_diagnostic(f"a random sample from {total:,} lines; another --seed draws another")
        if sys.stdout.isatty() and rows and (rows.total or 0) > len(rows):
            print_diagnostic(f"{len(rows):,} of {rows.total:,} rows; --limit 0 gives all")
        elif empty_reason or (output_format == "terminal" and rows.columns and not rows):
            print_diagnostic(f"nothing found: {empty_reason}" if empty_reason else "nothing found")

    def _select_lines(self, rows: BaseListing, is_terminal: bool) -> Iterable[str]:
        if is_terminal and self.terminal_lines is not None:
            return self.terminal_lines
        if self.lines is not None:
            return map(escape_controls, self.lines)
        if is_terminal:
            return format_listing(rows)
        return ("\t".join(map(format_cell, rows.values(row))) for row in rows)
