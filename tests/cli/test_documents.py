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
    header, *rows = cli("documents", document_store.path, "--csv").stdout.removeprefix("\ufeff").splitlines()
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


@pytest.mark.parametrize("value", ["1..2", "a>=b", "007", "x!=y"])
def test_an_assigned_value_is_literal_text(value, document_store, cli):
    cli("set-metadata", document_store.path, "d1", f"key={value}")
    assert list_values(document_store, "key") == [value, None, None]


@pytest.mark.parametrize(
    "arguments",
    ["d1 year>=2005", "d1 a=1 a=2", "d1 a=1 b", "d1 a=1 --skip-unknown", "--document d1", "--table t --document d1"],
)
def test_an_invalid_assignment_is_a_usage_error(arguments, document_store, cli):
    assert cli("set-metadata", document_store.path, *arguments.split()).returncode == 2


@pytest.mark.parametrize(
    ("condition", "expected"), [("year>=100", ["d2"]), ("year=1..99", ["d1"]), ("year!=2005", ["d1", "b"])]
)
def test_assigned_text_compares_as_a_number(condition, expected, document_store, cli):
    cli("set-metadata", document_store.path, "--document", "d1", "year=007")
    cli("set-metadata", document_store.path, "a.conllu", "--document", "d2", "year=2005")
    rows = json.loads(cli("documents", document_store.path, "--where", condition, "--json").stdout)
    assert [row["metadata"].get("document", "b") for row in rows] == expected


def test_only_documents_that_change_are_counted(store, cli):
    store.upsert_documents(
        [{"id": "a", "trees": f"# speaker = A\n{OWLS_CONLLU}"}, {"id": "b", "trees": OWLS_CONLLU}], source="notes"
    )
    steps = ["a genre=news", "notes genre=news", "notes genre=news", "notes --unset speaker", "notes --unset speaker"]
    results = [cli("set-metadata", store.path, *step.split(), "--json") for step in steps]
    assert [json.loads(result.stdout)["documents"] for result in results] == [1, 1, 0, 1, 0]
