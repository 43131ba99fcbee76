"""Fixtures for the tests of the readers."""

import pytest


@pytest.fixture
def write_file(tmp_path):
    def write_content(content):
        (tmp_path / "list").write_bytes(content.encode() if isinstance(content, str) else content)
        return tmp_path / "list"

    return write_content
