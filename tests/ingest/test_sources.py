"""Directories, archives and pipes, and the rules for files that come again."""

import io
import shutil
import signal
import subprocess
import tarfile
import time
from contextlib import contextmanager

import pytest

import hdstore
from tests.support.helpers import BEES_TREE, COMMAND, OWLS_CONLLU, OWLS_TREE, get_fingerprint, write_treebank
from tests.support.model import ReferenceModel, assert_matches_model
from tests.support.trees import write_trees


@pytest.fixture
def directory(tmp_path):
    directory = tmp_path / "bank"
    (directory / "sub").mkdir(parents=True)
    for name, content in {
        "b.MRG": OWLS_TREE,
        "sub/a.txt": BEES_TREE,
        "README.md": "# Trees\nThey look like (S (NP x)).",
        "LICENSE": "Use it (freely).",
        "stats.xml": "<size>2</size>",
        ".hidden.mrg": OWLS_TREE + BEES_TREE,
    }.items():
        (directory / name).write_text(content)
    return directory


def test_a_directory_is_read_in_order_and_its_other_files_are_listed(store, directory):
    report = store.import_files(directory)
    assert [source.name for source in store.sources()] == [str(directory / "b.MRG"), str(directory / "sub/a.txt")]
    assert {name.rpartition("/")[2] for name, _ in report.skipped} == {
        "README.md",
        "LICENSE",
        "stats.xml",
        ".hidden.mrg",
    }


@pytest.mark.parametrize(
    "content", [b"garbage\n" + OWLS_TREE.encode(), b"(S (NN a)", b"\x1f\x8b\x08 cut", b"\xff\xfe\xfd"]
)
def test_a_damaged_corpus_file_is_never_skipped(content, store, directory):
    (directory / "c.mrg").write_bytes(content)
    with pytest.raises(hdstore.HdstoreError, match=r"c\.mrg"):
        store.import_files(directory)


@pytest.mark.parametrize("kind", ["zip", "tar", "gztar", "xztar"])
def test_each_member_of_an_archive_is_a_source(kind, store, directory, tmp_path):
    archive = shutil.make_archive(tmp_path / "packed", kind, directory)
    store.import_files(archive)
    assert sorted(source.name for source in store.sources()) == [f"{archive}/b.MRG", f"{archive}/sub/a.txt"]
    assert not store.import_files(archive).added
    assert len(store.remove(archive)) == 2


def test_a_truncated_archive_is_an_error(store, tmp_path):
    with tarfile.open(tmp_path / "a.tar", "w") as archive:
        for name in "ab":
            write_treebank(tmp_path / name, ord(name), 200)
            archive.add(tmp_path / name, name)
    (tmp_path / "a.tar").write_bytes((tmp_path / "a.tar").read_bytes()[:30_000])
    with pytest.raises(hdstore.HdstoreError, match=r"a\.tar"):
        store.import_files(tmp_path / "a.tar")


@pytest.mark.parametrize("scheme", ["constituency", "dependency"])
def test_unchanged_grown_changed_and_duplicate_files(scheme, store, tmp_path):
    path = tmp_path / "a"
    trees = write_treebank(path, 1, 100, scheme)
    store.import_files(write_trees(path, trees[:70]))
    assert store.import_files(path).skipped == [(str(path), "unchanged")]
    assert store.import_files(write_trees(path, trees)).added[0][1:3] == ("grown", 30)
    assert store.import_files(write_trees(tmp_path / "b", trees)).skipped[0].reason == f"duplicate of {path}"
    with pytest.raises(hdstore.SourceError, match="replace=True"):
        store.import_files(write_trees(path, trees[1:]))
    assert_matches_model(store, ReferenceModel(trees, store.dim))
    store.remove(tmp_path / "b")
    assert store.import_files(path, replace=True).added[0].how == "replaced"
    assert_matches_model(store, ReferenceModel(trees[1:], store.dim))


def test_an_unchanged_file_is_not_parsed(store, directory, monkeypatch):
    store.import_files(directory)
    monkeypatch.delattr("hdstore.readers.members.parse_chunks")
    assert store.import_files(directory).sentences == 0


def test_a_second_scheme_needs_mix(store, tmp_path):
    (tmp_path / "a").write_text(OWLS_CONLLU)
    store.add(OWLS_TREE)
    for attempt in (lambda: store.add(OWLS_CONLLU, "other"), lambda: store.import_files(tmp_path / "a")):
        with pytest.raises(hdstore.SourceError, match="mix=True"):
            attempt()
    store.import_files(tmp_path / "a", mix=True)
    assert {row.path for row in store.contexts("owls", "hunt")} == {"1100", "1:nsubj"}


def test_files_before_a_bad_one_stay_and_a_second_run_finishes(store, directory):
    (directory / "c.mrg").write_text("(S (NN c)")
    with pytest.raises(hdstore.ParseError):
        store.import_files(directory)
    assert [source.sentences for source in store.sources()] == [1]
    (directory / "c.mrg").write_text("(S (NN c))")
    assert len(store.import_files(directory).added) == 2


def test_add_keeps_repeats_and_is_all_or_nothing(store):
    store.add([OWLS_TREE, OWLS_TREE])
    before = get_fingerprint(store)
    with pytest.raises(hdstore.ParseError, match="item 2"):
        store.add([BEES_TREE, "(S (NN a)"])
    assert get_fingerprint(store) == before
    store.add(OWLS_TREE)
    assert [sentence.line for sentence in store.sentences()] == [1, 2, 3]


def test_a_sentence_keeps_what_was_read_whatever_the_settings(tmp_path):
    with hdstore.create(tmp_path / "s", 64, lemmas=True) as store:
        store.add("# sent_id = a-1\n" + OWLS_CONLLU, "feed")
        (kept,) = store.sentences()
        assert store.words() == ["hunt", "owl"]
    assert (kept.words, kept.lemmas, kept.tags, kept.xpos) == (
        ["Owls", "hunt"],
        ["owl", "hunt"],
        ["NOUN", "VERB"],
        ["NNS", "VBP"],
    )
    assert (kept.relations, kept.heads, kept.id, kept.source) == (["nsubj", "root"], [2, 0], "a-1", "feed")


def test_a_broken_stream_keeps_what_came_before_and_says_so(store):
    with pytest.raises(hdstore.ParseError) as caught:
        store.import_stream(io.BytesIO(f"{OWLS_TREE}\n{BEES_TREE}\n(S (NN a)\n{OWLS_TREE}\n".encode()), "pipe")
    assert caught.value.__notes__[0].startswith("2 sentence")
    assert len(store.sentences()) == 2


def test_a_pipe_commits_as_it_goes_and_counts_when_interrupted(store):
    command = [*COMMAND, "import", store.path, "-", "--name", "pipe"]
    options = {"preexec_fn": lambda: signal.signal(signal.SIGINT, signal.default_int_handler)}
    with subprocess.Popen(command, stdin=subprocess.PIPE, stderr=subprocess.PIPE, **options) as child:
        child.stdin.write(f"{OWLS_TREE}\n{BEES_TREE}\n".encode())
        child.stdin.flush()
        while "bees" not in store:
            assert child.poll() is None
            time.sleep(0.05)
        child.send_signal(signal.SIGINT)
        assert child.wait(60) == 130
        assert b"2 sentence(s) from the pipe were stored" in child.stderr.read()


def test_progress_moves_while_one_large_file_is_read(tmp_path):
    steps = {}
    totals = {}

    class Recorder(hdstore.Progress):
        @contextmanager
        def task(self, label, total):
            totals[label] = total
            yield steps.setdefault(label, []).append

    file = tmp_path / "large.mrg"
    file.write_text((OWLS_TREE + " " * 5000 + "\n") * 2000)
    with hdstore.create(tmp_path / "store", progress=Recorder()) as store:
        store.import_files(file)
    assert sum(steps["Reading"]) == totals["Reading"] == file.stat().st_size
    assert max(steps["Reading"]) < totals["Reading"] / 2
