"""A source follows its file when the file is moved, copied or linked."""

import gzip
import os
import random
import shutil

import pytest

import hdstore
from tests.support.model import assert_contains_trees
from tests.support.trees import append_trees, generate_trees, write_trees

NEW_TREES = generate_trees(random.Random(9), 7, "constituency")


def list_names(store):
    return [source.name for source in store.sources()]


@pytest.fixture
def all_trees(corpus_trees):
    return corpus_trees["a.mrg"] + corpus_trees["b.mrg"]


@pytest.fixture
def new_directory(store, corpus_trees, tmp_path):
    """The directory to which an imported corpus has moved."""
    store.import_files(tmp_path / "old")
    return (tmp_path / "old").rename(tmp_path / "new")


@pytest.mark.parametrize("imports_before_growth", [True, False])
def test_a_moved_file_that_grows_adds_only_its_new_sentences(imports_before_growth, store, new_directory, all_trees):
    if imports_before_growth:
        assert store.import_files(new_directory).sentences == 0
    append_trees(new_directory / "a.mrg", NEW_TREES)
    assert store.import_files(new_directory).sentences == len(NEW_TREES)
    assert_contains_trees(store, all_trees + NEW_TREES)
    assert list_names(store) == [str(new_directory / "a.mrg"), str(new_directory / "b.mrg")]


def test_a_grown_file_that_is_compressed_in_place(store, all_trees, tmp_path):
    path = tmp_path / "old" / "a.mrg"
    store.import_files(path.parent)
    append_trees(path, NEW_TREES)
    path.with_suffix(".mrg.gz").write_bytes(gzip.compress(path.read_bytes()))
    path.unlink()
    report = store.import_files(path.parent)
    assert_contains_trees(store, all_trees + NEW_TREES)
    assert report.renamed == [(str(path), f"{path}.gz")]


def test_the_old_path_no_longer_removes_a_moved_source(store, new_directory, all_trees, tmp_path):
    store.import_files(new_directory)
    with pytest.raises(hdstore.SourceError):
        store.remove(tmp_path / "old")
    assert_contains_trees(store, all_trees)


def test_the_new_path_selects_a_moved_source(store, new_directory, corpus_trees):
    store.import_files(new_directory)
    sentences = store.sentences(source=new_directory / "b.mrg")
    assert [sentence.source for sentence in sentences] == [str(new_directory / "b.mrg")] * len(corpus_trees["b.mrg"])
    store.remove(new_directory)
    assert_contains_trees(store, [])


def test_replace_after_a_move_keeps_one_version(store, new_directory, corpus_trees):
    store.import_files(new_directory)
    write_trees(new_directory / "a.mrg", NEW_TREES)
    store.import_files(new_directory, replace=True)
    assert_contains_trees(store, NEW_TREES + corpus_trees["b.mrg"])


@pytest.mark.parametrize("imports_together", [True, False])
@pytest.mark.parametrize(("removed_name", "kept_name"), [("old", "copy"), ("copy", "old")])
def test_identical_files_count_once_and_stay_while_either_name_does(
    removed_name, kept_name, imports_together, store, all_trees, tmp_path
):
    directories = [tmp_path / "old", shutil.copytree(tmp_path / "old", tmp_path / "copy")]
    for paths in [directories] if imports_together else directories:
        store.import_files(paths)
    assert_contains_trees(store, all_trees)
    for directory in directories:
        assert len(store.sentences(source=directory)) == len(all_trees)
    assert len(store.sentences(source=directories)) == len(all_trees)
    assert [source.aliases for source in store.sources()] == [(str(path),) for path in sorted(directories[1].iterdir())]
    assert [source.sentences for source in store.remove(tmp_path / removed_name)] == [0, 0]
    assert_contains_trees(store, all_trees)
    assert list_names(store) == [str(path) for path in sorted((tmp_path / kept_name).iterdir())]
    assert sum(source.sentences for source in store.remove(tmp_path / kept_name)) == len(all_trees)
    assert_contains_trees(store, [])


def test_removing_both_names_at_once_subtracts_once(store, all_trees, tmp_path):
    directories = [tmp_path / "old", shutil.copytree(tmp_path / "old", tmp_path / "copy")]
    store.import_files(directories)
    assert sum(source.sentences for source in store.remove(directories)) == len(all_trees)
    assert_contains_trees(store, [])


@pytest.mark.parametrize("changed_name", ["a.mrg", "copy.mrg"])
@pytest.mark.parametrize("change", ["grow", "replace"])
def test_a_copy_that_diverges_becomes_a_separate_source(change, changed_name, store, corpus_trees, tmp_path):
    paths = [tmp_path / "old" / "a.mrg", shutil.copy(tmp_path / "old" / "a.mrg", tmp_path / "old" / "copy.mrg")]
    store.import_files(paths)
    changed_trees = corpus_trees["a.mrg"] + NEW_TREES if change == "grow" else NEW_TREES
    changed_path = write_trees(tmp_path / "old" / changed_name, changed_trees)
    store.import_files(changed_path, replace=change == "replace")
    assert_contains_trees(store, corpus_trees["a.mrg"] + changed_trees)
    store.remove(changed_path)
    assert_contains_trees(store, corpus_trees["a.mrg"])


def test_a_file_that_grows_into_a_copy_of_another_counts_once(store, corpus_trees, tmp_path):
    trees = corpus_trees["a.mrg"]
    store.import_files([tmp_path / "old" / "a.mrg", write_trees(tmp_path / "part.mrg", trees[:5])])
    report = store.import_files(write_trees(tmp_path / "part.mrg", trees))
    assert_contains_trees(store, trees)
    assert [row[:2] for row in report.removed] == [(str(tmp_path / "part.mrg"), 5)]


@pytest.mark.parametrize("create_link", [os.link, os.symlink])
def test_links_to_one_file_grow_together(create_link, store, corpus_trees, tmp_path):
    path = tmp_path / "old" / "a.mrg"
    link = tmp_path / "link.mrg"
    create_link(path, link)
    store.import_files([path, link])
    append_trees(path, NEW_TREES)
    for imported_path in (link, path):
        store.import_files(imported_path)
        assert_contains_trees(store, corpus_trees["a.mrg"] + NEW_TREES)


def test_a_symlink_belongs_to_the_directory_it_was_imported_through(store, corpus_trees, tmp_path):
    (tmp_path / "annex").mkdir()
    (tmp_path / "annex" / "a.mrg").symlink_to(tmp_path / "old" / "a.mrg")
    write_trees(tmp_path / "annex" / "c.mrg", NEW_TREES)
    store.import_files([tmp_path / "annex", tmp_path / "old" / "b.mrg"])
    store.remove(tmp_path / "annex")
    assert_contains_trees(store, corpus_trees["b.mrg"])


def test_a_symlink_whose_target_is_replaced_by_a_longer_file(store, corpus_trees, tmp_path):
    link = tmp_path / "link.mrg"
    link.symlink_to(tmp_path / "old" / "a.mrg")
    store.import_files(link)
    link.unlink()
    link.symlink_to(write_trees(tmp_path / "version2", corpus_trees["a.mrg"] + NEW_TREES))
    store.import_files(link)
    assert_contains_trees(store, corpus_trees["a.mrg"] + NEW_TREES)


def test_two_files_that_exchange_names_with_replace(store, all_trees, tmp_path):
    first, second = sorted((tmp_path / "old").iterdir())
    store.import_files([first, second])
    first.rename(tmp_path / "temporary")
    second.rename(first)
    (tmp_path / "temporary").rename(second)
    store.import_files([first, second], replace=True)
    assert_contains_trees(store, all_trees)
    assert [sentence.words for sentence in store.sentences(source=first)] == [row.words for row in hdstore.read(first)]


def test_a_copy_continues_its_original_once_the_original_is_deleted(store, all_trees, tmp_path):
    store.import_files([tmp_path / "old", shutil.copytree(tmp_path / "old", tmp_path / "copy")])
    shutil.rmtree(tmp_path / "old")
    append_trees(tmp_path / "copy" / "a.mrg", NEW_TREES)
    report = store.import_files(tmp_path / "copy")
    assert_contains_trees(store, all_trees + NEW_TREES)
    assert report.renamed == [(str(tmp_path / "old" / "a.mrg"), str(tmp_path / "copy" / "a.mrg"))]


def test_replace_follows_a_file_that_was_moved_and_edited(store, new_directory, corpus_trees):
    edited_trees = NEW_TREES + corpus_trees["a.mrg"][3:]
    write_trees(new_directory / "a.mrg", edited_trees)
    report = store.import_files(new_directory, replace=True)
    assert_contains_trees(store, edited_trees + corpus_trees["b.mrg"])
    assert len(report.renamed) == 2 and report.removed[0].sentences == len(corpus_trees["a.mrg"])


def test_replace_keeps_an_unrelated_deleted_file_of_the_same_name(store, new_directory, all_trees):
    store.import_files(write_trees(new_directory / "a.mrg", NEW_TREES), replace=True)
    assert_contains_trees(store, all_trees + NEW_TREES)


def test_files_with_one_first_sentence_are_each_examined_a_constant_number_of_times(store, tmp_path, monkeypatch):
    stat_count = 0
    file_count = 120

    def count_stat(*arguments, original=os.stat, **options):
        nonlocal stat_count
        stat_count += 1
        return original(*arguments, **options)

    for number in range(2 * file_count):
        (path := tmp_path / f"part{number % 2}" / f"{number}.mrg").parent.mkdir(exist_ok=True)
        path.write_text(f"(S (NN header))\n(S (NN w{number}))\n")
    store.import_files(tmp_path / "part0")
    monkeypatch.setattr(os, "stat", count_stat)
    assert store.import_files(tmp_path / "part1").sentences == 2 * file_count
    assert stat_count < 30 * file_count


def test_a_moved_file_that_has_another_hard_link_loses_its_old_name(store, corpus_trees, tmp_path):
    path = tmp_path / "old" / "a.mrg"
    link = tmp_path / "link.mrg"
    new_path = tmp_path / "new.mrg"
    os.link(path, link)
    store.import_files([path, link])
    assert store.import_files(path.rename(new_path)).renamed == [(str(path), str(new_path))]
    store.remove(new_path, link)
    assert_contains_trees(store, [])
