"""Imports and removals that would lose sentences are refused."""

import io
import json
import os
from contextlib import contextmanager

import pytest

import hdstore
from tests.support.helpers import BEES_TREE, OWLS_CONLLU, OWLS_TREE
from tests.support.model import assert_contains_trees
from tests.support.trees import write_trees


@pytest.mark.parametrize("through_directory", [True, False])
@pytest.mark.parametrize("content", ["", "\n\n", "This file was moved to the archive.\n"])
def test_replace_refuses_a_file_with_no_sentences(content, through_directory, store, corpus_trees, tmp_path, cli):
    path = (tmp_path / "old" / "a.mrg").rename(tmp_path / "old" / "a.txt")
    store.import_files(path.parent)
    path.write_text(content)
    result = cli("import", store.path, path.parent if through_directory else path, "--replace")
    assert_contains_trees(store, corpus_trees["a.mrg"] + corpus_trees["b.mrg"])
    assert result.returncode == 1 and "a.txt" in result.stderr


def test_replace_refuses_a_file_whose_trees_are_all_skipped(store, corpus_trees, tmp_path):
    path = tmp_path / "old" / "a.mrg"
    store.import_files(path)
    path.write_text("(S (NN a b))\n")
    with pytest.raises(hdstore.SourceError):
        store.import_files(path, skip_bad=True, replace=True)
    assert_contains_trees(store, corpus_trees["a.mrg"])


def test_the_summary_and_the_json_show_each_removal(store, corpus_trees, tmp_path, cli):
    path = tmp_path / "old" / "a.mrg"
    trees = corpus_trees["a.mrg"]
    store.import_files(path)
    summary = cli("import", store.path, write_trees(path, trees[:13]), "--replace").stdout
    assert "removed" in summary.lower() and "20 sentences" in summary
    document = json.loads(cli("import", store.path, write_trees(path, trees[:3]), "--replace", "--json").stdout)
    assert [(row["name"], row["sentences"]) for row in document["removed"]] == [(str(path), 13)]


def test_a_file_source_cannot_be_appended_to(store, corpus_trees, tmp_path):
    path = tmp_path / "old" / "a.mrg"
    store.import_files(path)
    for append in (store.add, lambda tree, name: store.import_stream(io.BytesIO(tree.encode()), name)):
        with pytest.raises(hdstore.SourceError) as caught:
            append(OWLS_TREE, str(path))
        assert "replace" not in str(caught.value).replace(str(tmp_path), "")
    assert_contains_trees(store, corpus_trees["a.mrg"])
    assert store.sources()[0].kind == "file"


@pytest.mark.parametrize("flags", [[], ["--replace"]])
@pytest.mark.parametrize("content", [OWLS_TREE, f"{OWLS_TREE}\n{BEES_TREE}", BEES_TREE], ids=["same", "grown", "other"])
def test_a_file_cannot_take_the_name_of_a_feed(content, flags, store, tmp_path, cli):
    store.add(OWLS_TREE, "feed")
    (tmp_path / "a.mrg").write_text(content)
    result = cli("import", store.path, tmp_path / "a.mrg", "--name", "feed", *flags)
    assert [(source.kind, source.sentences) for source in store.sources()] == [("feed", 1)] and "owls" in store
    assert result.returncode == 1 and "--replace" not in result.stderr


def test_a_file_rewritten_while_it_is_read_is_not_stored(tmp_path):
    path = tmp_path / "large.mrg"
    line_count = 4000
    old_text, new_text = (f"(S (NN {word})){' ' * 5000}\n" * line_count for word in ("old", "new"))
    path.write_text(old_text)
    pending_texts = [new_text]

    def rewrite_file(amount):
        if amount and pending_texts:
            with open(path, "r+") as file:
                file.write(pending_texts.pop())

    class RewritingProgress(hdstore.Progress):
        @contextmanager
        def task(self, label, total):
            yield rewrite_file

    with hdstore.create(tmp_path / "store", 64, progress=RewritingProgress(), workers=1) as store:
        with pytest.raises(hdstore.FileError, match=r"large\.mrg"):
            store.import_files(path)
        assert len(store) == 0
        store.import_files(path)
        assert store.words(counts=True) == [("new", line_count)]


def test_an_edit_that_keeps_the_size_and_the_time_is_detected(store, tmp_path):
    path = tmp_path / "a.mrg"
    path.write_text("(S (NN old))")
    store.import_files(path)
    status = path.stat()
    path.write_text("(S (NN new))")
    os.utime(path, ns=(status.st_atime_ns, status.st_mtime_ns))
    with pytest.raises(hdstore.SourceError, match="replace=True"):
        store.import_files(path)


@pytest.mark.parametrize("name", ["/", "//", "/.", "/usr/.."])
def test_remove_refuses_the_file_system_root(name, store, corpus_trees, tmp_path, cli):
    store.import_files(tmp_path / "old" / "a.mrg")
    assert cli("remove", store.path, name, "--yes").returncode == 1
    with pytest.raises(hdstore.HdstoreError, match="root"):
        store.remove(name)
    assert_contains_trees(store, corpus_trees["a.mrg"])


@pytest.mark.parametrize("text", [OWLS_CONLLU * 3, f"{OWLS_TREE} {BEES_TREE}\n{OWLS_TREE}"], ids=["conllu", "brackets"])
def test_feed_lines_strictly_increase(text, store):
    store.add(text, "feed")
    store.add(text, "feed")
    store.import_stream(io.BytesIO(text.encode()), "feed")
    store.add([text, *store.sentences(limit=2)], "feed")
    lines = [sentence.line for sentence in store.sentences()]
    assert len(lines) == 14 and lines == sorted(set(lines))
