"""The commands upsert, get and delete."""

import gzip
import io
import json
import re
import shlex
import sys

import pytest

import hdstore
from tests.support.helpers import OWLS_CONLLU, OWLS_TREE, PROJECT_ROOT

CATS_TREE = "(S (NP (NNS Cats)) (VP (VBP nap)))"
RECORDS = [
    {"id": "007", "trees": OWLS_TREE, "metadata": {"year": 1999, "tags": ["a", "b"]}},
    {"id": 2, "trees": [CATS_TREE, OWLS_TREE], "year": 2005, "source": "web", "meta": {"draft": True}},
]
JSON_LINES = "".join(json.dumps(record) + "\n" for record in RECORDS)
RICH_CONLLU = (
    "# newdoc id = d1\n# meta::author = Ash\n# sent_id = s1\n"
    "1-2\tdel\t_\t_\t_\t_\t_\t_\t_\tSpaceAfter=No\n"
    "1\tde\tde\tADP\t_\t_\t2\tcase\t_\t_\n"
    "2\tel\tel\tDET\t_\tNumber=Sing\t0\troot\t0:root\t_\n"
    "2.1\tes\tser\tAUX\t_\t_\t_\t_\t2:cop\t_\n"
    "3\t.\t.\tPUNCT\t_\t_\t2\tpunct\t_\t_\n\n"
)


@pytest.fixture(autouse=True)
def change_directory(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.fixture
def upsert(store, cli, monkeypatch):
    """Return a function that pipes text or bytes to upsert."""

    def run_upsert(content, *options):
        data = content.encode() if isinstance(content, str) else content
        monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO(data)))
        return cli("upsert", store.path, "-", *options)

    return run_upsert


def list_ids(store):
    return [row.document for row in store.list_documents()]


@pytest.mark.parametrize(
    "content", [JSON_LINES, json.dumps(RECORDS), json.dumps(RECORDS, indent=2), gzip.compress(JSON_LINES.encode())]
)
def test_json_records_keep_their_types(content, upsert, store):
    assert upsert(content).stdout == "2 added, 0 updated, 0 unchanged.\n"
    assert store.get_document("007").metadata == {"year": 1999, "tags": ["a", "b"]}
    document = store.get_document("2")
    assert document.metadata == {"year": 2005, "source": "web", "meta.draft": True}
    assert (document.source, document.text) == ("documents", "Cats nap Owls hunt mice")


def test_a_second_upsert_counts_each_outcome(upsert):
    upsert(JSON_LINES)
    result = upsert(JSON_LINES.replace("1999", "2000") + json.dumps({"id": "c", "trees": CATS_TREE}), "--json")
    assert json.loads(result.stdout) == {"added": 1, "updated": 1, "unchanged": 1}


@pytest.mark.parametrize("delimiter", ",;\t")
def test_a_table_of_text_creates_the_store(delimiter, cli, tmp_path, pipeline):
    rows = ["key,Body,genre,metadata.year", "007,Owls hunt,news,1999", "b,Cats nap,,"]
    (tmp_path / "rows.csv").write_text("\n".join(rows).replace(",", delimiter))
    options = "--id-field", "key", "--text-field", "body", "--parse", pipeline, "--dim", 64
    assert cli("upsert", "new.hd", "rows.csv", *options).returncode == 0
    with hdstore.open("new.hd") as store:
        assert store.get_document("007")[2:4] == ("Owls hunt", {"genre": "news", "year": "1999"})
        assert (store.get_document("b").metadata, store.dim) == ({}, 64)


def test_conllu_is_upserted_by_its_document_ids(upsert, store):
    content = f"{RICH_CONLLU}{OWLS_CONLLU}# newdoc id = d2\n{OWLS_CONLLU}"
    assert upsert(content).stdout.startswith("2 added")
    assert upsert(content.replace("Ash", "Birch")).stdout == "0 added, 1 updated, 1 unchanged.\n"
    assert store.get_document("d1")[2:4] == ("del. Owls hunt", {"author": "Birch"})


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (JSON_LINES + "\n{broken\n", "line 4: not valid JSON"),
        (JSON_LINES + "[1]\n", "line 3: expected an object"),
        (JSON_LINES + '\n{"id": "c", "trees": "(S (NP"}\n', "line 4: line 1 of its trees:"),
        (JSON_LINES + '{"id": 1.5, "trees": "(S (X y))"}\n', "line 3: a document's id must be"),
        (JSON_LINES + '{"id": "c", "trees": 5}\n', "line 3: trees must be"),
        (JSON_LINES + '{"id": "c", "trees": [{}]}\n', "line 3: a tree must be"),
        (JSON_LINES + '{"id": "c", "trees": "(S (X y))", "text": "z"}\n', "line 3: the text differs"),
        (JSON_LINES * 2, "line 3: the id '007' is also that of record 1"),
        (json.dumps([*RECORDS, {"id": "c", "trees": []}]), "record 3: the document 'c' has no sentences"),
        ('{"key": "a", "text": "x"}\n', "its fields are 'key', 'text'; name the field with --id-field"),
        ("id,body\na,x\n", "line 2: the record has no field 'text'"),
        (OWLS_CONLLU, "line 1: the sentence is in no document with an id"),
    ],
)
def test_an_invalid_record_rejects_the_input(content, message, upsert, store):
    result = upsert(content)
    assert result.returncode == 1
    assert result.stderr.startswith("hdstore: error: standard input, ") and message in result.stderr
    assert list_ids(store) == []


def test_a_failed_upsert_leaves_no_new_store(cli, tmp_path):
    assert "no such file" in cli("upsert", "new.hd", "missing.jsonl").stderr
    assert not (tmp_path / "new.hd").exists()


def test_an_empty_input_changes_nothing(upsert):
    assert [upsert(content).stdout for content in ("", "\n", "[]")] == ["0 added, 0 updated, 0 unchanged.\n"] * 3


def test_get_prints_the_metadata_and_each_sentence(upsert, store, cli):
    upsert(json.dumps({"id": "a", "trees": [CATS_TREE, OWLS_TREE], "title": "\x1b[0m", "tags": [1, True]}))
    expected = "id: a\nsource: documents\nmetadata:\n  title: \\x1b[0m\n  tags: 1, true\n\nCats nap\nOwls hunt mice\n"
    assert cli("get", store.path, "a").stdout == expected
    assert cli("get", store.path, "b").returncode == 1


@pytest.mark.parametrize(
    "trees",
    [
        RICH_CONLLU,
        "( (S (-LRB- -LRB-) (NP (NN a\\/b))))",
        "( (IP-MAT (NP-SBJ (PRO he)) (VBD ran)) (ID text,1))",
        "# global.columns = FORM HEAD\nOwls\t2\nhunt\t0\n",
    ],
)
def test_the_json_of_get_is_upserted_unchanged(trees, upsert, store, cli):
    store.upsert_documents({"id": "d1", "trees": trees, "metadata": {"year": 1999, "tags": ["a"]}}, source="notes")
    record = cli("get", store.path, "d1", "--json").stdout
    assert upsert(record).stdout == "0 added, 0 updated, 1 unchanged.\n"
    assert upsert(record.replace("1999", "2000")).stdout == "0 added, 1 updated, 0 unchanged.\n"
    assert store.get_document("d1").metadata["year"] == 2000


def test_the_json_of_get_omits_an_unset_comment(store, cli):
    store.upsert_documents({"id": "d1", "trees": RICH_CONLLU})
    assert json.loads(cli("get", store.path, "d1", "--json").stdout)["trees"] == [RICH_CONLLU[:-1]]
    store.set_metadata("d1", {"author": None})
    assert "Ash" not in cli("get", store.path, "d1", "--json").stdout


def test_records_of_several_sources_need_the_source_option(upsert, store, cli):
    for name in "ab":
        store.upsert_documents({"id": name, "trees": OWLS_TREE}, source=name)
    records = "".join(cli("get", store.path, name, "--json").stdout for name in "ab")
    assert "line 2: its source differs" in upsert(records).stderr
    assert upsert(records, "--source", "copy").stdout.startswith("2 added")


def test_delete_takes_ids_conditions_and_sources(upsert, store, cli):
    upsert(JSON_LINES)
    upsert(JSON_LINES, "--source", "copy")
    assert "pass --source" in cli("delete", store.path, "007").stderr
    assert "give an ID or --where" in cli("delete", store.path, "--source", "copy").stderr
    assert cli("delete", store.path, "007", "absent", "--source", "copy").stdout == "Deleted 1 document.\n"
    assert json.loads(cli("delete", store.path, "--where", "year>=2005", "--json").stdout) == {"deleted": 2}
    assert list_ids(store) == ["007"]


@pytest.mark.parametrize(
    ("options", "answer", "question", "remaining_count"),
    [
        ("--where year>1990", "n", "Delete 2 documents?", 2),
        ("--where year>1990", "y", "Delete 2 documents?", 0),
        ("007 --where year>1990", "y", "Delete 1 document?", 1),
        ("--where year>1990 --yes", "n", None, 0),
        ("--where unknown=1", "y", None, 2),
        ("007", "n", None, 1),
    ],
)
def test_a_terminal_confirms_a_deletion_by_condition(
    options, answer, question, remaining_count, upsert, store, cli, monkeypatch
):
    class Terminal(io.StringIO):
        def isatty(self):
            return True

    upsert(JSON_LINES)
    monkeypatch.setattr(sys, "stdin", Terminal(answer + "\n"))
    monkeypatch.setattr(type(sys.stdout), "isatty", lambda self: True, raising=False)
    result = cli("delete", store.path, *options.split())
    assert question in result.stderr if question else "?" not in result.stderr
    assert len(list_ids(store)) == remaining_count


def test_the_manual_shows_the_output_of_its_commands(cli, tmp_path, monkeypatch):
    blocks = re.findall(r"```console\n(.*?)```", (PROJECT_ROOT / "docs" / "documents.md").read_text("utf-8"), re.DOTALL)
    steps = re.findall(r"\$ (.*)\n([^$]*)", "".join(blocks))
    assert steps
    for line, expected in steps:
        if line.startswith("cat "):
            (tmp_path / line.removeprefix("cat ")).write_text(expected)
            continue
        pipeline, _, output_name = line.partition(" > ")
        for command in pipeline.split(" | "):
            result = cli(*shlex.split(command)[1:])
            monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO(result.stdout.encode())))
        if output_name:
            (tmp_path / output_name).write_text(result.stdout)
        else:
            assert result.stderr + result.stdout == expected
