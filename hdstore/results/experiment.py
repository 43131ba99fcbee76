"""The result of an experiment on variants of the model."""

from __future__ import annotations

from collections.abc import Iterable
from typing import Literal, NamedTuple

SETTING_COLUMNS = ("roles", "structure", "binding", "dim", "corruption")


class Measurement(NamedTuple):
    """The accuracy of one setting on one group of trials."""

    measure: Literal["recovery", "analogy"]
    group: str  # a range of word frequencies, such as 10..99, or the file of the questions
    roles: str
    structure: str
    binding: str
    dim: int
    corruption: float
    trials: int
    accuracy: float
    predicted: float  # by the model of Gaussian noise
    limit: float  # of the accuracy, as `dim` grows


def format_settings(row: Measurement, columns: Iterable[str]) -> str:
    """Return some of a row's `SETTING_COLUMNS` as one line, such as "roles tag, dim 1,000"."""
    values = ((column, getattr(row, column)) for column in columns)
    return ", ".join(f"{column} {value if isinstance(value, str) else format(value, ',')}" for column, value in values)
