import json
import sys

import pytest

from tests.support.helpers import OWLS_CONLLU, OWLS_TREE


@pytest.fixture
def document_store(store, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    header = "# newdoc id = {}\n# meta::source = {}\n"
    (tmp_path / "a.conllu").write_text(
        f"{header.format('d1', '=1+1')}{OWLS_CONLLU}{header.format('d2', 'x')}{OWLS_CONLLU}"
    )
    (tmp_path / "b.mrg").write_text(OWLS_TREE)
    store.import_files(["a.conllu", "b.mrg"], mix=True)
    return store


def list_values(store, key):
    return [document.metadata.get(key) for document in store.list_documents()]


def test_arguments_assign_and_unset_keys(document_store, cli):
    result = cli("set-metadata", document_store.path, "d2", "b.mrg", "genre=news", "url=a=b", "--json")
    assert json.loads(result.stdout) == {"documents": 2}
    assert list_values(document_store, "url") == [None, "a=b", "a=b"]
    cli("set-metadata", document_store.path, "b.mrg", "--unset", "genre")
    rows = json.loads(cli("documents", document_store.path, "--where", "genre=news", "--json").stdout)
    assert [(row["document"], row["metadata"]["genre"]) for row in rows] == [("d2", "news")]


@pytest.mark.parametrize(
    "text",
    [
        "name,genre\nd1,bio\nd2,\nb.mrg,news\n",
        "\ufeffsep=;\r\ngenre;File\r\nbio;d1\r\n;\r\nnews;b.mrg\r\n",
        "Corpus overview\n\nDocument\tgenre\nd1\tbio\nb.mrg\tnews\n",
    ],
)
def test_a_table_is_keyed_by_file_or_document(text, document_store, cli, tmp_path):
    (tmp_path / "table.csv").write_bytes(text.encode())
    assert cli("set-metadata", document_store.path, "--table", "table.csv").returncode == 0
    assert list_values(document_store, "genre") == ["bio", None, "news"]


def test_the_csv_of_documents_can_be_edited_and_read_back(document_store, cli, tmp_path):
    expected = [document.metadata | {"year": "1999"} for document in document_store.list_documents()]
    header, *rows = cli("documents", document_store.path, "--csv").stdout.splitlines()
    assert header == "source,document,line,sentences,tokens,metadata.source" and rows[0].endswith(",'=1+1")
    (tmp_path / "table.csv").write_text("\n".join([f"{header},year", *(f"{row},1999" for row in rows)]))
    cli("set-metadata", document_store.path, "--table", "table.csv")
    assert [document.metadata for document in document_store.list_documents()] == expected


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("file,genre\nd1,bio\nd9,news\n", "line 3: the store has no source or document named 'd9'"),
        ("file,genre\nd1,bio\nd1,news\n", "line 3: 'd1' has a different genre at line 2"),
        ("file,genre\nd1,bio\n,news\n", "line 3: the column 'file' is empty"),
        ("file,genre,genre\nd1,bio,news\n", "2 columns named"),
        ("file\nd1\n", "no metadata"),
    ],
)
def test_an_invalid_table_assigns_nothing(text, message, document_store, cli, tmp_path):
    (tmp_path / "table.csv").write_text(text)
    result = cli("set-metadata", document_store.path, "--table", "table.csv")
    assert result.returncode == 1 and message in result.stderr
    assert list_values(document_store, "genre") == [None] * 3


def test_a_terminal_names_the_keys_that_do_not_fit(document_store, cli, monkeypatch):
    document_store.set_metadata("d1", {"summary": "long " * 30, "genre": "bio"})
    monkeypatch.setattr(type(sys.stdout), "isatty", lambda self: True, raising=False)
    monkeypatch.setenv("NO_COLOR", "1")
    monkeypatch.setenv("COLUMNS", "60")
    lines = cli("documents", document_store.path).stdout.splitlines()
    assert "genre" in lines[0] and lines[-1].endswith("other keys: summary") and max(map(len, lines)) <= 60
    assert cli("documents", document_store.path, "--key", "summary").stdout.count("long") == 30
