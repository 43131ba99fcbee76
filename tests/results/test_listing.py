import pickle
from collections import namedtuple
from dataclasses import dataclass

import pandas
import pytest
from hypothesis import given
from hypothesis import strategies as st

from hdstore.results.listing import LazyListing, Listing, RowRange, declare_columns

WordCount = namedtuple("WordCount", "word count")

ROWS = [WordCount(f"word{index}", index) for index in range(23)]


def create_lazy_listing(rows, columns=WordCount._fields, **options):
    return LazyListing(rows.__getitem__, len(rows), columns, **options)


@given(st.none() | st.integers(0, 30), st.integers(0, 30), st.integers(1, 30), st.booleans(), st.slices(30))
def test_a_lazy_listing_behaves_as_the_list_of_its_rows(limit, offset, page_size, counts_lazily, selection):
    total = (lambda: len(ROWS)) if counts_lazily else len(ROWS)
    listing = create_lazy_listing(RowRange(limit, offset).select(ROWS), total=total, page_size=page_size)
    expected = ROWS[offset:][:limit]
    assert list(listing) == list(listing) == expected
    assert (len(listing), bool(listing), listing.total) == (len(expected), bool(expected), len(ROWS))
    assert listing[selection] == expected[selection]
    assert [listing[index] for index in range(-len(expected), 0)] == expected
    assert listing == expected and expected == listing and listing != [*expected, ROWS[0]]
    with pytest.raises(IndexError):
        listing[len(expected)]


def test_reading_a_row_neither_counts_nor_fetches_other_pages():
    requests = []

    def fetch_rows(part):
        requests.append(part)
        return ROWS[part]

    assert LazyListing(fetch_rows, len(ROWS), WordCount._fields, pytest.fail, page_size=5)[7] == ROWS[7]
    assert requests == [slice(5, 10)]


@pytest.mark.parametrize("create_listing", [Listing, create_lazy_listing])
def test_a_listing_pickles_with_its_rows_and_a_deferred_total(create_listing):
    copy = pickle.loads(pickle.dumps(create_listing(ROWS[:2], WordCount._fields, total=lambda: len(ROWS))))
    assert (copy, copy.columns, copy.total) == (ROWS[:2], WordCount._fields, len(ROWS))


@declare_columns("word", "count")
@dataclass
class EncodedRow:
    data: bytes
    count: int

    @property
    def word(self):
        return self.data.decode()


@pytest.mark.parametrize("create_listing", [Listing, create_lazy_listing])
@pytest.mark.parametrize(
    "convert", [WordCount._make, WordCount._asdict, lambda row: EncodedRow(row[0].encode(), row[1])]
)
def test_each_row_type_converts_to_a_data_frame(create_listing, convert):
    listing = create_listing(list(map(convert, ROWS)), WordCount._fields)
    assert pandas.DataFrame(listing).to_dict("records") == listing.records() == [row._asdict() for row in ROWS]
