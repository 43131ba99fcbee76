"""Tables: their cells, the header rule and the column chooser."""

import pytest

import hdstore
from hdstore import read_table
from tests.readers.cases import format_case_id

TWO_ID_COLUMNS = ",Text_ID,ID,Party\n1,docs,1,Green\n2,docs,2,Blue\n"


def has_document_ids(column):
    return set(column.cells) <= {"1", "2", "docs"}


def test_a_quoted_tab_stays_in_its_cell(write_file):
    table = read_table(write_file('a\tb\n"x\ty"\t1\n" open\tclose "\n'))
    assert [row.cells for row in table.rows] == [["x\ty", "1"], ['" open', 'close "']]


@pytest.mark.parametrize(
    ("content", "lines"),
    [
        ('file,genre\na b.conllu,"news, local"\nc,\n', [2, 3]),
        ("sep=;\r\nMy corpus;;\r\n;;\r\nfile;genre;\r\na b.conllu;news, local;\r\n;;\r\nc\r\n", [5, 7]),
        ('"file"\t"genre"\n a b.conllu \tnews, local\n\nc\t\n', [2, 4]),
        ('Corpus metadata\nfile, genre\n"a b.conllu", "news, local"\nc,', [3, 4]),
    ],
)
def test_table_layouts_give_the_same_cells(content, lines, write_file):
    table = read_table(write_file(content))
    assert table.header == ["file", "genre"]
    assert table.rows == list(zip(lines, [["a b.conllu", "news, local"], ["c", ""]], strict=True))


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("file,genre\na,b,c\n", "line 2: the row has more cells"),
        ('file,genre\na,"b\nc,d\n', "line 2: a quoted cell"),
        ("file,genre,genre\n", "line 1: the header has 2 columns named 'genre'"),
        (b"file,genre\na,caf\xe9\n", "line 2: not valid UTF-8"),
        ("\n", "empty"),
    ],
    ids=format_case_id,
)
def test_a_malformed_table_is_refused(content, message, write_file):
    with pytest.raises(hdstore.ParseError, match=message):
        read_table(write_file(content))


@pytest.mark.parametrize(
    ("content", "header"),
    [
        (",text\n0,Owls hunt\n1,Mice hide\n", ["", "text"]),
        ("My corpus,\n,text\n0,Owls hunt\n1,Mice hide\n", ["", "text"]),
        ("Text\nid,text\n0,Owls hunt\n1,Mice hide\n", ["id", "text"]),
        ("Exported by,Ash\nid,Text,year\n0,Owls hunt,1999\n1,Mice hide,2001\n", ["id", "Text", "year"]),
        ("id,kind\n0,text\n1,image\n", ["id", "kind"]),
    ],
)
def test_header_is_distinguished_from_titles_and_data(content, header, write_file):
    table = read_table(write_file(content), headings="text")
    assert table.header == header
    assert [row.cells[0] for row in table.rows] == ["0", "1"]


@pytest.mark.parametrize(
    ("options", "expected"),
    [
        ({}, "Text_ID"),
        ({"headings": ["name", "party", "id"]}, "Party"),
        ({"test": lambda column: column.cells == ["1", "2"]}, "ID"),
        ({"test": has_document_ids, "headings": ["party", "id"]}, "ID"),
        ({"test": has_document_ids, "override": "id"}, "ID"),
    ],
)
def test_column_is_chosen_by_override_then_test_then_heading(options, expected, write_file):
    assert read_table(write_file(TWO_ID_COLUMNS)).choose_column("document ids", **options).heading == expected


@pytest.mark.parametrize(
    ("options", "code", "candidates"),
    [
        ({"test": has_document_ids}, "ambiguous_column", ["Text_ID", "ID"]),
        ({"test": lambda column: "d9" in column.cells}, "missing_column", ["Text_ID", "ID", "Party"]),
        ({"override": "name"}, "missing_column", ["Text_ID", "ID", "Party"]),
    ],
)
def test_column_error_names_the_candidates(options, code, candidates, write_file):
    with pytest.raises(hdstore.FileError, match="'Text_ID', 'ID'") as caught:
        read_table(write_file(TWO_ID_COLUMNS)).choose_column("document ids", **options)
    assert caught.value.code == code
    assert caught.value.values["candidates"] == candidates


@pytest.mark.parametrize("reader", ["read", "read_table", "read_questions", "read_word_list"])
def test_public_reader_validates_and_documents_its_parameters(reader):
    function = getattr(hdstore, reader)
    assert "\nencoding: " in function.__doc__
    with pytest.raises(hdstore.ArgumentError, match="encoding must be a string"):
        function("input.txt", encoding=8)
