import pytest
from typer import BadParameter

from hdstore.cli.options import parse_metadata, parse_where


def test_where_groups_alternatives_by_key():
    assert parse_where(["genre=news", "url = a=b", "genre=bio"]) == {"genre": ["news", "bio"], "url": "a=b"}
    assert parse_where(None) is None


@pytest.mark.parametrize("pairs", [["genre"], ["=news"], ["genre=news", "genre=bio"]])
def test_malformed_or_conflicting_metadata_is_a_usage_error(pairs):
    with pytest.raises(BadParameter):
        parse_metadata(pairs)
