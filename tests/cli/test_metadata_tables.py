"""Metadata tables: the choice of the target column, and the round trip through `documents --csv`."""

import json

import pytest

import hdstore
from hdstore.ingest import metadata
from tests.support.helpers import OWLS_CONLLU, PROJECT_ROOT

CASES = PROJECT_ROOT / "tests" / "data" / "metadata-cases"


@pytest.fixture
def apply_table(store, cli, tmp_path):
    def run_set_metadata(text, *options):
        (tmp_path / "table.csv").write_text(text, "utf-8")
        return cli("set-metadata", store.path, "--table", tmp_path / "table.csv", *options)

    return run_set_metadata


def import_documents(store, directory, **ids_by_file):
    for name, ids in ids_by_file.items():
        path = directory / f"{name}.conllu"
        path.write_text("".join(f"# newdoc id = {id}\n{OWLS_CONLLU.replace('Owls', name)}" for id in ids))
        store.import_files(path)


def list_values(store, key):
    return [document.metadata.get(key) for document in store.list_documents()]


@pytest.mark.parametrize(
    ("corpus", "table", "key", "expected"),
    [
        ("numbered.conllu", "r-row-names.csv", "genre", ["river", "river", "baking", "farm"]),
        ("docs.conllu", "pandas-index.csv", "year", ["1999", "2001", None, None]),
        ("docs.conllu", "second-id-column.tsv", "Party", ["Green", "Blue", None, None]),
        ("docs.conllu", "values.csv", "shift", ["-350", "20", "30", "40"]),
    ],
)
def test_the_column_of_ids_is_the_target(corpus, table, key, expected, store):
    store.import_files(CASES / corpus)
    assert store.import_metadata(CASES / table) == sum(value is not None for value in expected)
    assert list_values(store, key) == expected


def test_a_table_names_upserted_records(store):
    store.upsert_documents([{"id": id, "trees": OWLS_CONLLU} for id in ("r2", "r1")])
    store.import_metadata(CASES / "record-ids.csv")
    assert [store.get_document(id).metadata for id in ("r1", "r2")] == [{"genre": "river"}, {"genre": "trade"}]


def test_unknown_rows_are_skipped_on_request(store, cli):
    store.import_files(CASES / "docs.conllu")
    arguments = "set-metadata", store.path, "--table", CASES / "extra-row.csv"
    message = cli(*arguments).stderr
    assert "line 3" in message and "'d9'" in message and "--skip-unknown" in message
    with pytest.raises(hdstore.SourceError, match="skip_unknown=True"):
        store.import_metadata(CASES / "extra-row.csv")
    assert list_values(store, "genre") == [None] * 4
    assert "skipped 1 of 2 rows, which the store lacks: 'd9' at line 3" in cli(*arguments, "--skip-unknown").stderr
    assert list_values(store, "genre") == ["river", None, None, None]


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("genre,name\nx,a\ny,b.conllu\n", ["x", "x", "y", "y"]),
        ("file,rating,genre\na,1,x\nb,3,y\n", ["x", "x", "y", "y"]),
        ("id,filename,genre\n1,a,x\n2,b,y\n", ["x", "x", "y", "y"]),
        ("id,doc_id,genre\n1,3,x\n2,2,y\n", [None, "y", None, "x"]),
        ("file,doc_id,genre\na,1,x\nb,1,y\nb,3,z\n", ["x", None, "y", "z"]),
        ("Text_ID,ID,genre\na,1,x\nb,1,y\n", ["x", None, "y", None]),
        ("title,genre\n*a.conllu,x\n", ["x", "x", None, None]),
        (",file,genre\nfirst,a,x\n", ["x", "x", None, None]),
    ],
)
def test_numbers_and_shared_ids_do_not_mislead_the_choice(text, expected, store, apply_table, tmp_path):
    import_documents(store, tmp_path, a="12", b="13")
    assert apply_table(text).stderr == ""
    assert list_values(store, "genre") == expected


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("post,reply,genre\n2,3,x\n", "2 columns of document ids or sources: 'post', 'reply'; name one with --id-col"),
        ("document,rating\nd8,2\nd9,3\n", "line 2: the store has no source or document named 'd8'"),
        (",genre\n2,x\n3,y\n", "has no column of document ids or sources; its columns are 'genre'"),
        ("document,genre\n1,x\n", "and a column `file` for its source"),
    ],
)
def test_a_doubtful_table_is_refused(text, message, store, apply_table, tmp_path):
    import_documents(store, tmp_path, a="12", b="13")
    result = apply_table(text)
    assert result.returncode == 1 and message in result.stderr
    assert [row.metadata.keys() for row in store.list_documents()] == [{"document"}] * 4


@pytest.mark.parametrize(
    "text",
    [
        '"","doc_id","genre"\n"1",3,"baking"\n"2",1,"river"\n',
        ",genre,document\n7,baking,3\n0,river,1\n",
        ",Unnamed: 0,doc_id,genre\n0,0,3,baking\n1,1,1,river\n",
        ",doc_id,genre\n,3,baking\n,1,river\n",
        ",source,document,line,sentences,tokens,genre\n0,a.conllu,3,1,1,4,baking\n1,a.conllu,1,2,1,4,river\n",
    ],
    ids=["r", "pandas", "pandas_twice", "empty_column", "documents_csv"],
)
def test_an_index_column_is_neither_target_nor_metadata(text, store, apply_table, tmp_path):
    import_documents(store, tmp_path, a="123")
    apply_table(text)
    assert [store.get_document(id).metadata for id in "123"] == [{"genre": "river"}, {}, {"genre": "baking"}]


def test_row_names_that_are_not_numbers_are_the_last_choice(store, apply_table, tmp_path):
    import_documents(store, tmp_path, a="pq")
    apply_table(",genre\np,baking\nq,river\n")
    apply_table(",name,year\np,q,1999\n")
    assert [store.get_document(id).metadata for id in "pq"] == [{"genre": "baking"}, {"genre": "river", "year": "1999"}]


def test_an_option_names_the_column(store, apply_table, tmp_path):
    import_documents(store, tmp_path, a="12")
    assert "has no column 'other'" in apply_table("post,reply\n1,2\n", "--id-column", "other").stderr
    apply_table("post,reply\n1,2\n", "--id-column", "reply")
    assert list_values(store, "post") == [None, "1"]


@pytest.fixture
def exported_table(store, cli, tmp_path):
    """The CSV of files that share an id, of three additions, and of a document with a value of every type."""
    import_documents(store, tmp_path, a="11", b="1")
    for values in ({"genre": "news"}, None, {"year": 1999}):
        store.add(OWLS_CONLLU, metadata=values)
    values = {"year": 2005, "score": 0.12345, "draft": True, "tags": ["p", "q"], "mixed": [-1.5, False], "code": "007"}
    values |= {"note": " two\nlines ", "formula": "=1+1", "line": -3, "metadata.line": "x", "blank": "", "none": []}
    store.upsert_documents({"id": "typed", "trees": OWLS_CONLLU, "metadata": values})
    return cli("documents", store.path, "--csv").stdout


@pytest.mark.parametrize("spelling", ["true", "TRUE"])
def test_an_unedited_export_changes_nothing(spelling, exported_table, store, apply_table):
    expected = repr(list(store.list_documents()))
    assert apply_table(exported_table.replace("true", spelling)).stdout == "No metadata changed.\n"
    assert repr(list(store.list_documents())) == expected


@pytest.mark.parametrize(
    ("old_cell", "new_cell", "index", "key", "expected"),
    [
        ("news", "bio", 3, "genre", "bio"),
        (",1999,", ",2000,", 5, "year", 2000),
        (",1999,", ",0042,", 5, "year", "0042"),
        ("true", "FALSE", 6, "draft", False),
        ('"p, q"', '"p, r"', 6, "tags", ["p", "r"]),
        (",007,", ",7,", 6, "code", "7"),
    ],
)
def test_an_edited_cell_changes_one_value(old_cell, new_cell, index, key, expected, exported_table, store, apply_table):
    documents = [row.metadata for row in store.list_documents()]
    documents[index][key] = expected
    assert json.loads(apply_table(exported_table.replace(old_cell, new_cell), "--json").stdout) == {"documents": 1}
    assert repr([row.metadata for row in store.list_documents()]) == repr(documents)


@pytest.mark.parametrize("index", range(3))
def test_an_edited_row_changes_one_of_the_documents_with_its_id(index, exported_table, store, apply_table):
    header, *rows = exported_table.splitlines()
    rows[index] += ",x"
    apply_table("\n".join([header + ",added", *rows]))
    assert list_values(store, "added") == ["x" if other == index else None for other in range(7)]


def test_a_round_trip_does_not_override_a_later_correction(store, cli, apply_table, tmp_path):
    path = tmp_path / "a.conllu"
    path.write_text(f"# newdoc id = 1\n# meta::genre = nwes\n{OWLS_CONLLU}")
    store.import_files(path)
    assert apply_table(cli("documents", store.path, "--csv").stdout).returncode == 0
    path.write_text(f"# newdoc id = 1\n# meta::genre = news\n{OWLS_CONLLU}{OWLS_CONLLU}")
    store.import_files(path, replace=True)
    assert list_values(store, "genre") == ["news"]


def test_an_id_that_every_source_has_is_looked_up_once(store, cli, tmp_path, monkeypatch):
    import_documents(store, tmp_path, a="1", b="1", c="1")
    (tmp_path / "table.csv").write_text(cli("documents", store.path, "--csv").stdout, "utf-8")
    ids = []
    find_documents = metadata.find_documents
    monkeypatch.setattr(metadata, "find_documents", lambda snapshot, id: ids.append(id) or find_documents(snapshot, id))
    assert store.import_metadata(tmp_path / "table.csv") == 0
    assert ids == ["1"]
