"""Downloaded corpora, lists and test sets, through the command line and through a store."""

import io
import os
import shlex
import shutil

import pytest

import hdstore
from hdstore.readers import parser_pool, raw_text
from tests.readers.cases import INPUT_CASES, TREE, format_case_id, make_tar, make_zip


@pytest.fixture(params=["cli", "python"])
def import_paths(request, cli, tmp_path):
    """Return a function that imports into one store, and returns its sentences, or else the error's text."""
    path = tmp_path / "cases.hd"

    def run_import(*paths, **options):
        if not path.exists():
            hdstore.create(path, dim=64).close()
        if request.param == "cli":
            flags = [
                f"--{key.replace('_', '-')}" + ("" if value is True else f"={value}") for key, value in options.items()
            ]
            if (result := cli("import", path, *paths, *flags)).returncode:
                assert result.returncode == 1
                return " ".join(result.stderr.split())
        with hdstore.open(path) as store:
            try:
                if request.param == "python":
                    store.import_files(list(paths), **options)
            except hdstore.HdstoreError as error:
                return str(error)
            return list(store.sentences())

    return run_import


@pytest.mark.parametrize(
    ("name", "count"),
    [("ud_repo", 3), ("repo_with_script", 2), ("vertical_conllu.vert", 2), ("multiword_spacing.conllu", 3)],
)
def test_treebank_cases_are_stored_as_they_are_read(name, count, import_paths):
    stored = import_paths(INPUT_CASES / name)
    expected = list(hdstore.read(INPUT_CASES / name))
    assert [(s.text, s.line, s.metadata) for s in stored] == [(s.text, s.line, s.metadata) for s in expected]
    assert len(stored) == count


@pytest.mark.parametrize(
    ("name", "cause"),
    [("withheld_text.conllu", "withheld"), ("tiger_style.xml", "TIGER-XML"), ("negra_style.export", "NEGRA")],
)
def test_unreadable_corpora_are_refused_alone_and_skipped_beside_others(name, cause, import_paths, pipeline, tmp_path):
    directory = tmp_path / "corpus"
    directory.mkdir()
    path = shutil.copy(INPUT_CASES / name, directory)
    for message in import_paths(path), import_paths(path, parse=pipeline), import_paths(directory):
        assert cause in message and "spacy download" not in message
    (directory / "trees.mrg").write_bytes(TREE)
    assert len(import_paths(directory)) == 1


@pytest.mark.parametrize("name", [path.name for path in sorted(INPUT_CASES.glob("raw_*"))])
@pytest.mark.parametrize("is_parsed", [False, True])
def test_raw_text_cases_are_stored_as_they_are_read(is_parsed, name, import_paths, pipeline):
    options = ({"parse": pipeline} if is_parsed else {}) | ({"sentence_per_line": True} if "per_line" in name else {})
    stored = import_paths(INPUT_CASES / name, **options)
    expected = hdstore.read(INPUT_CASES / name, **options)
    assert [(s.text, s.metadata) for s in stored] == [(s.text, s.metadata) for s in expected] != []


def test_the_text_field_can_be_named(import_paths, pipeline, tmp_path):
    (tmp_path / "a.csv").write_text("id,body\n7,Owls\n")
    assert "text-field" in import_paths(tmp_path / "a.csv", parse=pipeline).replace("_", "-")
    (sentence,) = import_paths(tmp_path / "a.csv", parse=pipeline, text_field="body")
    assert (sentence.text, sentence.metadata) == ("Owls", {"id": "7", "document": "7"})


@pytest.mark.parametrize(("content", "options"), [("", {}), ("(())\n", {}), ("(S (NN a b))\n", {"skip_bad": True})])
def test_an_import_that_stores_nothing_fails(content, options, import_paths, tmp_path):
    (tmp_path / "a.mrg").write_text(content)
    assert "found no sentences" in import_paths(tmp_path / "a.mrg", **options)


@pytest.mark.parametrize("argument", ["texts", "texts/book.txt"])
def test_raw_text_for_a_store_of_trees_gives_every_step(argument, cli, store, tmp_path):
    store.add(TREE.decode())
    (tmp_path / "texts").mkdir()
    (tmp_path / "texts" / "book.txt").write_text("Owls hunt mice.\n")
    result = cli("import", store.path, tmp_path / argument)
    assert result.returncode == 1 and len(store.sources()) == 1
    assert all(step in result.stderr for step in ("[text]", "spacy download", "--parse"))
    assert cli("import", store.path, tmp_path / argument, "--format", "text", "--mix").returncode == 0


@pytest.fixture
def mixed_encodings(tmp_path):
    directory = tmp_path / "corpus"
    directory.mkdir()
    (directory / "a.mrg").write_text("(S (NN naïve))\n", "utf-8")
    (directory / "b c.mrg").write_text("(S (NN tea))\n(S (NN café))\n", "latin-1")
    (directory / "d.mrg").write_text("(S (NN über))\n", "utf-8")
    return directory


def test_an_undecodable_file_is_skipped_whole(mixed_encodings, store):
    report = store.import_files(mixed_encodings, skip_bad=True)
    assert [sentence.text for sentence in store.sentences()] == ["naïve", "über"]
    ((name, reason),) = report.skipped
    assert name.endswith("b c.mrg") and "line 2: not valid UTF-8" in reason


def test_the_advised_command_imports_the_undecodable_file_alone(mixed_encodings, store, cli):
    result = cli("import", store.path, mixed_encodings)
    assert result.returncode == 1 and "--skip-bad" in result.stderr
    command = shlex.split(result.stderr.partition("for example: hdstore ")[2].partition("\n")[0])
    assert str(mixed_encodings) not in command
    assert cli(*command).returncode == cli("import", store.path, mixed_encodings).returncode == 0
    assert sorted(sentence.text for sentence in store.sentences()) == ["café", "naïve", "tea", "über"]


@pytest.mark.parametrize("old_version", [b"(S (NN old))", b"(S (NN old"], ids=format_case_id)
def test_the_last_version_of_a_tar_member_is_stored(old_version, import_paths, tmp_path):
    members = [("a.mrg", old_version), ("b.docx", make_zip([("x.xml", "<w/>")])), ("a.mrg", b"(S (NN new))")]
    (tmp_path / "updated.tar").write_bytes(make_tar(members))
    assert [sentence.text for sentence in import_paths(tmp_path / "updated.tar")] == ["new"]


def test_a_piped_zip_is_stored_and_a_piped_update_is_refused(store):
    read_end, write_end = os.pipe()
    with open(write_end, "wb") as pipe:
        pipe.write(make_zip([("a.mrg", TREE)]))
    with open(read_end, "rb") as pipe:
        assert store.import_stream(pipe, "zip").sentences == 1
    with pytest.raises(hdstore.FileError, match="newer version"):
        store.import_stream(io.BytesIO(make_tar([("a.mrg", TREE)] * 2)), "tar")


def test_a_commented_stop_list_gives_the_same_settings_as_a_plain_one(cli, tmp_path):
    for name in ("stop_plain.txt", "stop_bar_comments.txt"):
        assert cli("init", tmp_path / name, "--stop-words", INPUT_CASES / name).returncode == 0
        with hdstore.open(tmp_path / name) as store:
            assert store.settings.stop_words == {"the", "is", "of"}


def test_worker_processes_give_the_same_sentences_as_one_process(pipeline, tmp_path, monkeypatch):
    monkeypatch.setattr(parser_pool, "_IN_PROCESS_SECONDS", 0)
    monkeypatch.setattr(raw_text, "CHARACTERS_PER_TASK", 40)
    (tmp_path / "a.csv").write_text("id,text\n" + "".join(f"{index},Owl {index} hunts mice.\n" for index in range(30)))
    with hdstore.create(tmp_path / "s.hd", dim=64, workers=2) as store, monkeypatch.context() as patch:
        patch.delattr(raw_text, "run_pipeline")  # this process cannot parse
        store.import_files(tmp_path / "a.csv", parse=pipeline)
        stored = [(sentence.record, sentence.metadata) for sentence in store.sentences()]
    assert stored == [(s.record, s.metadata) for s in hdstore.read(tmp_path / "a.csv", parse=pipeline)]
