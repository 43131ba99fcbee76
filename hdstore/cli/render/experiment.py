"""The tables of an experiment."""

from collections.abc import Iterator, Sequence

from hdstore.cli.render.table import arrange_panels, build_table
from hdstore.results.experiment import SETTING_COLUMNS, Measurement, format_settings

_TITLES = {"recovery": "Stored contexts recovered", "analogy": "Analogies right"}
_GROUP_HEADINGS = {"recovery": "frequency", "analogy": "questions"}


def format_measurements(rows: Sequence[Measurement]) -> Iterator[str]:
    """Yield a table for each measure. The settings that every row shares are named once, above the tables."""
    varied = [column for column in SETTING_COLUMNS if len({getattr(row, column) for row in rows}) > 1]
    if fixed := [column for column in SETTING_COLUMNS if column not in varied]:
        yield format_settings(rows[0], fixed)
    for measure, title in _TITLES.items():
        columns = [*varied, "group", "trials", "accuracy", "predicted", *(["limit"] if measure == "analogy" else [])]
        headings = [_GROUP_HEADINGS[measure] if column == "group" else column for column in columns]
        if values := [[getattr(row, column) for column in columns] for row in rows if row.measure == measure]:
            yield ""
            yield from arrange_panels([build_table(headings, values, [title])])
