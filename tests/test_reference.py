from docs.generate_reference import REFERENCE_PATH, format_reference


def test_the_reference_matches_the_docstrings():
    assert REFERENCE_PATH.read_text("utf-8") == format_reference(), "run python docs/generate_reference.py"
