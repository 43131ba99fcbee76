"""After any history, a store equals one built afresh from the feeds and files that remain imported."""

import itertools
import os
import random
import shutil
import tempfile
from pathlib import Path

import pytest
from hypothesis import settings
from hypothesis import strategies as st
from hypothesis.stateful import (
    RuleBasedStateMachine,
    initialize,
    invariant,
    precondition,
    rule,
    run_state_machine_as_test,
)

import hdstore
from tests.support.helpers import get_fingerprint
from tests.support.model import ReferenceModel
from tests.support.trees import Row, append_trees, format_tree, generate_trees, write_trees

DIM = 1032
NUMBERS = st.integers(0, 1000)
requires_file = precondition(lambda self: self.files)


def list_collocates(store, word):
    """Omit `phrase`: ties between phrases follow the order of the sources, which a fresh store does not reproduce."""
    return [row._replace(phrase=None) for row in store.sketch(word)]


class StoreHistory(RuleBasedStateMachine):
    """Each rule changes files or the store, and then imports what it changed, so the files are the reference."""

    def __init__(self):
        super().__init__()
        self.directory = Path(tempfile.mkdtemp())
        self.counter = itertools.count()
        self.store = hdstore.create(self.directory / "store", DIM)
        self.feeds = {}  # trees by name
        self.files = {}  # trees by path

    def teardown(self):
        try:
            assert self.store.verify(deep=True).ok
        finally:
            self.store.close()
            shutil.rmtree(self.directory)

    def create_trees(self, seed):
        """The first tree has a unique word, so only `copy_file` and `link_file` produce identical files."""
        unique_tree = [Row(f"unique{next(self.counter)}", "_", "NN", "_", 0, "_")]
        return [unique_tree, *generate_trees(random.Random(seed), 1 + seed % 12, "dependency")]

    def create_path(self):
        return self.directory / f"file{next(self.counter)}.conllu"

    def select_file(self, index):
        return list(self.files)[index % len(self.files)]

    def list_links(self, path):
        return [other for other in self.files if other.samefile(path)]

    def grow_links(self, path, links, seed):
        trees = self.create_trees(seed)
        append_trees(path, trees)
        for link in links:
            self.files[link] = self.files[link] + trees

    @initialize(seed=NUMBERS)
    def import_first_file(self, seed):
        self.import_file(seed)

    @rule(seed=NUMBERS, name=st.sampled_from(["feed1", "feed2"]))
    def add_to_feed(self, seed, name):
        trees = self.create_trees(seed)
        self.store.add(map(format_tree, trees), name)
        self.feeds[name] = self.feeds.get(name, []) + trees

    @rule(seed=NUMBERS)
    def import_file(self, seed):
        path = self.create_path()
        self.files[path] = self.create_trees(seed)
        self.store.import_files(write_trees(path, self.files[path]))

    @requires_file
    @rule(index=NUMBERS, seed=NUMBERS)
    def grow_file(self, index, seed):
        path = self.select_file(index)
        self.grow_links(path, self.list_links(path), seed)
        self.store.import_files(path)

    @requires_file
    @rule(index=NUMBERS, seed=NUMBERS)
    def replace_file(self, index, seed):
        links = self.list_links(self.select_file(index))
        trees = self.create_trees(seed)
        write_trees(links[0], trees)
        self.files.update(dict.fromkeys(links, trees))
        self.store.import_files(links, replace=True)

    @requires_file
    @rule(index=NUMBERS, seed=st.none() | NUMBERS)
    def move_file(self, index, seed):
        old_path = self.select_file(index)
        path = self.create_path()
        self.files[old_path.rename(path)] = self.files.pop(old_path)
        if seed is not None:
            self.grow_links(path, self.list_links(path), seed)
        self.store.import_files(path)

    @requires_file
    @rule(index=NUMBERS, seed=st.none() | NUMBERS)
    def copy_file(self, index, seed):
        original = self.select_file(index)
        path = self.create_path()
        self.files[shutil.copy(original, path)] = self.files[original]
        if seed is not None:
            self.grow_links(path, [path], seed)
        self.store.import_files(path)

    @requires_file
    @rule(index=NUMBERS)
    def link_file(self, index):
        original = self.select_file(index)
        path = self.create_path()
        os.link(original, path)
        self.files[path] = self.files[original]
        self.store.import_files(path)

    @requires_file
    @rule(index=NUMBERS, replace=st.booleans())
    def empty_and_restore_file(self, index, replace):
        path = write_trees(self.select_file(index), [])
        with pytest.raises(hdstore.SourceError):
            self.store.import_files(path, replace=replace)
        write_trees(path, self.files[path])

    @requires_file
    @rule()
    def import_every_file_again(self):
        report = self.store.import_files(list(self.files))
        assert (report.added, report.removed, report.renamed) == ([], [], [])

    @precondition(lambda self: self.feeds or self.files)
    @rule(index=NUMBERS)
    def remove_source(self, index):
        names = [*self.feeds, *self.files]
        name = names[index % len(names)]
        self.store.remove(name)
        del (self.feeds if name in self.feeds else self.files)[name]

    @rule(seed=NUMBERS)
    def merge_store(self, seed):
        name = f"merged{next(self.counter)}"
        trees = self.create_trees(seed)
        with hdstore.create(self.directory / name, DIM) as other:
            other.add(map(format_tree, trees), name)
            if self.files:
                other.import_files(self.select_file(seed))
            self.store.merge(other)
        self.feeds[name] = trees

    @rule(method=st.sampled_from(["compact", "reindex", "close"]))
    def run_maintenance(self, method):
        getattr(self.store, method)()
        if method == "close":
            self.store = hdstore.open(self.store.path)

    @invariant()
    def check_names(self):
        names = [name for source in self.store.sources() for name in (source.name, *source.aliases)]
        assert sorted(names) == sorted(map(str, [*self.feeds, *self.files]))
        for name, trees in (self.feeds | self.files).items():
            assert [row.words for row in self.store.sentences(source=name)] == [
                [row.form for row in tree] for tree in trees
            ]

    @invariant()
    def compare_with_fresh_store(self):
        distinct_files = {path.read_bytes(): trees for path, trees in self.files.items()}
        trees = list(itertools.chain(*self.feeds.values(), *distinct_files.values()))
        store = self.store
        model = ReferenceModel(trees, DIM)
        with hdstore.create(self.directory / f"fresh{next(self.counter)}", DIM) as fresh:
            fresh.add(map(format_tree, trees))
            assert get_fingerprint(store) == get_fingerprint(fresh)
            assert store.words(counts=True) == fresh.words(counts=True)
            assert (store.tags(), store.paths()) == (fresh.tags(), fresh.paths())
            for *_, a, b, _, _ in model.pairs[:: len(model.pairs) // 2 + 1]:
                assert [row[:2] for row in store.analogy(a, b, b, 99, "exact", rank="count")] == model.analogy(a, b, b)
                assert store.analogy(a, b, b, method="vector") == fresh.analogy(a, b, b, method="vector")
                assert list_collocates(store, a) == list_collocates(fresh, a)
        shutil.rmtree(fresh.path)


@pytest.mark.endurance
def test_any_history_equals_a_fresh_build(is_long_run):
    options = settings(max_examples=100 if is_long_run else 6, stateful_step_count=20)
    run_state_machine_as_test(StoreHistory, settings=options)
