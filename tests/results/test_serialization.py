import csv
import json
import tracemalloc
from collections import namedtuple
from dataclasses import dataclass
from pathlib import PurePosixPath

import numpy as np
import pytest

from hdstore.errors import ParseError
from hdstore.results.listing import LazyListing, Listing
from hdstore.results.report import Added, Removed, Renamed, Report
from hdstore.results.serialization import iter_csv, iter_json, to_json_value

WordCount = namedtuple("WordCount", "word count")


@dataclass
class Nested:
    rows: Listing
    values: object


class Custom:
    def to_json(self):
        return {"row": WordCount("a", 1)}


def test_nested_results_become_standard_json():
    values = (np.float32(0.5), np.arange(2), np.bool_(True), float("nan"), PurePosixPath("a/b"), Custom())
    result = Nested(Listing([WordCount("\u202e\udcff", 2)], ["word"]), values)
    text = "".join(iter_json(result))
    assert text.isascii()
    assert json.loads(text) == {
        "rows": [{"word": "\u202e\udcff"}],
        "values": [0.5, [0, 1], True, None, "a/b", {"row": {"word": "a", "count": 1}}],
    }


def test_a_report_lists_every_change():
    report = Report([Added("a", "replaced", 2, 5)], [Removed("a", 1, 3)], [Renamed("b", "c")])
    report.errors.append(ParseError("a", 7, "unbalanced"))
    assert to_json_value(report) == {
        "sentences": 2,
        "tokens": 5,
        "added": [{"name": "a", "how": "replaced", "sentences": 2, "tokens": 5}],
        "removed": [{"name": "a", "sentences": 1, "tokens": 3}],
        "renamed": [{"old_name": "b", "name": "c"}],
        "skipped": [],
        "errors": [{"source": "a", "line": 7, "cause": "unbalanced"}],
        "broken": 0,
        "wordless": 0,
    }


def test_csv_has_no_formula_in_a_header_or_a_nested_value():
    row = {"=key": " +1", "list": ["@a", "b"], "mapping": {"-k": "v"}, "number": -0.123456, "absent": None}
    assert list(csv.reader(b"".join(iter_csv(Listing([row], list(row)))).decode("utf-8-sig").splitlines())) == [
        ["'=key", "list", "mapping", "number", "absent"],
        ["' +1", "'@a, b", "'-k=v", "-0.123456", ""],
    ]


def test_csv_keeps_a_signed_number_that_is_stored_as_text():
    cells = ["-350", "+1", "-.5", "-1e3", "-1+A1", "-", "-1\n"]
    expected = "\ufeffcell\n-350\n+1\n-.5\n-1e3\n'-1+A1\n'-\n'-1\\n\n"
    assert b"".join(iter_csv(Listing(cells, ["cell"]))).decode() == expected


def serialize_all(serialize, rows):
    return b"".join(chunk if isinstance(chunk, bytes) else chunk.encode() for chunk in serialize(rows))


@pytest.mark.parametrize("row_count", [0, 1, 5])
def test_lazy_and_eager_listings_have_the_same_text(row_count):
    rows = Listing([WordCount("a,b", index) for index in range(row_count)], WordCount._fields)
    lazy_rows = LazyListing(rows.__getitem__, row_count, rows.columns, page_size=2)
    for serialize in (iter_json, iter_csv):
        assert serialize_all(serialize, lazy_rows) == serialize_all(serialize, rows)


@pytest.mark.parametrize("serialize", [iter_json, iter_csv])
def test_a_lazy_listing_is_written_in_bounded_memory(serialize):
    def fetch_rows(part):
        return [WordCount(str(index).zfill(2000), index) for index in range(part.start, part.stop)]

    tracemalloc.start()
    try:
        character_count = sum(map(len, serialize(LazyListing(fetch_rows, 3000, WordCount._fields, page_size=20))))
        peak_bytes = tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()
    assert peak_bytes < character_count / 10
