"""After any history, a store equals one built afresh from the documents that remain, with their metadata."""

import copy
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
from tests.support.document_model import ModelDocument, ModelSource
from tests.support.helpers import get_fingerprint
from tests.support.model import ReferenceModel
from tests.support.stored_bytes import find_stored_texts
from tests.support.trees import Row, format_tree, generate_trees

DIM = 1032
NUMBERS = st.integers(0, 1000)
requires_file = precondition(lambda self: self.files)
requires_source = precondition(lambda self: self.sources)
FEED_NAMES = st.sampled_from(["feed1", "documents"])
SHARED_IDS = ["d1", "d10", "d1/2", "01"]  # that several sources can have
METADATA = st.fixed_dictionaries(
    {},
    optional={
        "genre": st.sampled_from(["news", "fiction", None]),
        "year": st.sampled_from([1999, 2005, "2010", None]),
        "tags": st.sampled_from([["a"], ["a", "b"]]),
    },
)
FILTERS = [
    ({"genre": "news"}, lambda values: values.get("genre") == "news"),
    ({"genre": {"$ne": "news"}}, lambda values: values.get("genre") != "news"),
    ({"year": {"$gte": 2005}}, lambda values: int(values.get("year", 0)) >= 2005),
    ({"year": [1999, 2010]}, lambda values: int(values.get("year", 0)) in (1999, 2010)),
    ({"tags": "b"}, lambda values: "b" in values.get("tags", [])),
]


def list_collocates(store, word):
    """Omit `phrase`: ties between phrases follow the order of the sources, which a fresh store does not reproduce."""
    return [row._replace(phrase=None) for row in store.sketch(word)]


def omit_id(metadata):
    return {key: value for key, value in metadata.items() if key != "document"}


def write_documents(path, documents):
    path.write_text("".join(document.format_text() for document in documents), "utf-8")
    return path


class StoreHistory(RuleBasedStateMachine):
    """Each rule changes the store and the model. One that changes a file also imports it."""

    def __init__(self):
        super().__init__()
        self.directory = Path(tempfile.mkdtemp())
        self.counter = itertools.count()
        self.store = hdstore.create(self.directory / "store", DIM)
        self.sources = {}  # by a feed's name or a file's path; aliases share one
        self.files = {}  # by path, the documents on disk
        self.unique_words = set()

    def teardown(self):
        try:
            assert self.store.verify(deep=True).ok
        finally:
            self.store.close()
            shutil.rmtree(self.directory)

    def create_trees(self, seed):
        """The first tree has a unique word, so only `copy_file` and `link_file` produce identical files."""
        word = f"unique{next(self.counter)}x"
        self.unique_words.add(word)
        return [[Row(word, "_", "NN", "_", 0, "_")], *generate_trees(random.Random(seed), seed % 5, "dependency")]

    def create_documents(self, seed, ids):
        genres = ["news", "poetry"]
        return [
            ModelDocument(id, self.create_trees(number), {"genre": genres[number % 2]} if id else {})
            for number, id in enumerate(ids, seed)
        ]

    def create_id(self):
        return f"id{next(self.counter)}"

    def create_contents(self, seed):
        first_id = self.create_id() if seed % 3 else None
        return self.create_documents(seed, [first_id, *random.Random(seed).sample(SHARED_IDS, seed % 4)])

    def create_path(self):
        return self.directory / f"file{next(self.counter)}.conllu"

    def select_file(self, index):
        return list(self.files)[index % len(self.files)]

    def select_name(self, index):
        return list(self.sources)[index % len(self.sources)]

    def list_links(self, path):
        return [other for other in self.files if other.samefile(path)]

    def list_distinct_sources(self):
        return list(dict.fromkeys(self.sources.values()))

    def list_model_documents(self):
        return [document for source in self.list_distinct_sources() for document in source.documents]

    def has_copies(self, path):
        return list(self.sources.values()).count(self.sources[path]) > len(self.list_links(path))

    def has_keys(self, where):
        return any(where.keys() <= document.get_visible_metadata().keys() for document in self.list_model_documents())

    def separate_links(self, path):
        """Give a file and its links a source that its copies do not share, and return it."""
        source = copy.deepcopy(self.sources[path])
        self.sources.update(dict.fromkeys(self.list_links(path), source))
        return source

    def append_to_file(self, path, seed, may_continue):
        documents = self.create_documents(seed, [None if may_continue and seed % 2 else self.create_id()])
        contents = self.files[path] + documents
        self.files.update(dict.fromkeys(self.list_links(write_documents(path, contents)), contents))
        return documents

    def grow_source(self, path, seed):
        source = self.separate_links(path)
        source.append_documents(self.append_to_file(path, seed, may_continue=not source.is_edited))

    def add_model_file(self, path, metadata):
        self.sources[path] = ModelSource(metadata=metadata)
        self.sources[path].append_documents(self.files[path])

    def delete_empty_feeds(self):
        self.sources = {name: source for name, source in self.sources.items() if source.documents or name in self.files}

    @initialize(seed=NUMBERS)
    def import_first_file(self, seed):
        self.import_file(seed, {})

    @rule(seed=NUMBERS, name=FEED_NAMES, metadata=METADATA)
    def add_to_feed(self, seed, name, metadata):
        trees = self.create_trees(seed)
        self.store.add(map(format_tree, trees), name, metadata=metadata)
        source = self.sources.setdefault(name, ModelSource())
        if len(self.store.list_documents(source=name)) == len(source.documents):
            last = source.documents[-1]
            assert (metadata, last.id, last.metadata) == ({}, None, source.metadata)
            last.trees = last.trees + trees
        else:
            source.documents.append(ModelDocument(None, trees, {}, source.metadata | metadata, metadata))

    @rule(seed=NUMBERS, metadata=METADATA)
    def import_file(self, seed, metadata):
        path = self.create_path()
        self.files[path] = self.create_contents(seed)
        self.store.import_files(write_documents(path, self.files[path]), metadata=metadata)
        self.add_model_file(path, metadata)

    @requires_file
    @rule(index=NUMBERS, seed=NUMBERS)
    def grow_file(self, index, seed):
        path = self.select_file(index)
        if self.sources[path].is_edited and self.has_copies(path):
            write_documents(path, self.files[path] + self.create_documents(seed, [self.create_id()]))
            with pytest.raises(hdstore.SourceError, match="copies"):
                self.store.import_files(path)
            write_documents(path, self.files[path])
        else:
            self.grow_source(path, seed)
            self.store.import_files(path)

    @requires_file
    @rule(index=NUMBERS, seed=st.none() | NUMBERS)
    def replace_file(self, index, seed):
        path = self.select_file(index)
        links = self.list_links(path)
        if seed is not None:
            self.separate_links(path)
            self.files.update(dict.fromkeys(links, self.create_contents(seed)))
            write_documents(path, self.files[path])
        self.store.import_files(links, replace=True)
        self.sources[path].replace_documents(self.files[path])

    @requires_file
    @rule(index=NUMBERS, seed=st.none() | NUMBERS)
    def move_file(self, index, seed):
        old_path = self.select_file(index)
        path = self.create_path()
        self.files[old_path.rename(path)] = self.files.pop(old_path)
        self.sources[path] = self.sources.pop(old_path)
        if seed is not None and not (self.sources[path].is_edited and self.has_copies(path)):
            self.grow_source(path, seed)
        self.store.import_files(path)

    @requires_file
    @rule(index=NUMBERS, seed=st.none() | NUMBERS)
    def copy_file(self, index, seed):
        original = self.select_file(index)
        path = self.create_path()
        self.files[shutil.copy(original, path)] = self.files[original]
        self.sources[path] = self.sources[original]
        if seed is not None:
            self.append_to_file(path, seed, may_continue=True)
            self.add_model_file(path, {})
        self.store.import_files(path)

    @requires_file
    @rule(index=NUMBERS)
    def link_file(self, index):
        original = self.select_file(index)
        path = self.create_path()
        os.link(original, path)
        self.files[path] = self.files[original]
        self.sources[path] = self.sources[original]
        self.store.import_files(path)

    @requires_file
    @rule(index=NUMBERS, replace=st.booleans())
    def empty_and_restore_file(self, index, replace):
        path = write_documents(self.select_file(index), [])
        with pytest.raises(hdstore.SourceError):
            self.store.import_files(path, replace=replace)
        write_documents(path, self.files[path])

    @requires_file
    @rule()
    def import_every_file_again(self):
        report = self.store.import_files(list(self.files))
        assert (report.added, report.removed, report.renamed) == ([], [], [])

    @requires_source
    @rule(index=NUMBERS)
    def remove_source(self, index):
        name = self.select_name(index)
        self.store.remove(name)
        del self.sources[name]
        self.files.pop(name, None)

    @rule(index=NUMBERS, seed=NUMBERS, metadata=st.lists(METADATA, min_size=1, max_size=3))
    def upsert_documents(self, index, seed, metadata):
        names = list(dict.fromkeys([*self.sources, "documents"]))
        name = names[index % len(names)]
        source = self.sources.setdefault(name, ModelSource())
        rng = random.Random(seed)
        ids = sorted({*SHARED_IDS, *(document.id for document in source.documents if document.id)})
        records = []
        outcomes = []
        for id, values in zip(rng.sample(ids, len(metadata)), metadata, strict=True):
            document = source.find_document(id)
            if not document or rng.random() < 0.4:
                document = ModelDocument(id, self.create_trees(rng.randrange(1000)))
            records.append({"id": id, "trees": document.format_text(), "metadata": values})
            outcomes.append(source.upsert_document(document, values))
        expected = tuple(map(outcomes.count, ["added", "updated", "unchanged"]))
        assert self.store.upsert_documents(records, str(name)) == expected
        assert self.store.upsert_documents(records, str(name)) == (0, 0, len(records))

    @requires_source
    @rule(index=NUMBERS, seed=NUMBERS)
    def delete_by_id(self, index, seed):
        name = self.select_name(index)
        source = self.sources[name]
        rng = random.Random(seed)
        ids = [document.listed_id for document in source.documents if rng.random() < 0.5]
        expected = source.delete_documents(lambda document: document.listed_id in ids)
        assert self.store.delete_documents([*ids, "absent"], source=name) == expected
        self.delete_empty_feeds()

    @rule(id=st.sampled_from(SHARED_IDS))
    def delete_without_source(self, id):
        sources = [source for source in self.list_distinct_sources() if source.find_document(id)]
        if len(sources) > 1:
            with pytest.raises(hdstore.SourceError, match=id):
                self.store.delete_documents([id])
        else:
            expected = sum(source.delete_documents(lambda document: document.id == id) for source in sources)
            assert self.store.delete_documents([id]) == expected
            self.delete_empty_feeds()

    @rule(index=st.integers(0, len(FILTERS) - 1))
    def delete_by_filter(self, index):
        where, matches = FILTERS[index]
        sources = self.list_distinct_sources() if self.has_keys(where) else []
        expected = sum(source.delete_documents(lambda item: matches(item.get_visible_metadata())) for source in sources)
        assert self.store.delete_documents(where=where) == expected
        self.delete_empty_feeds()

    @requires_source
    @rule(index=NUMBERS, document_index=st.none() | NUMBERS, metadata=METADATA)
    def set_metadata(self, index, document_index, metadata):
        name = self.select_name(index)
        source = self.sources[name]
        if document_index is None or not source.documents:
            assert self.store.set_metadata(name, metadata) == len(source.documents)
            source.assign_metadata(metadata)
        else:
            document = source.documents[document_index % len(source.documents)]
            assert self.store.set_metadata(name, metadata, document=document.listed_id) == 1
            document.assign_metadata(metadata)

    @rule(seed=NUMBERS, metadata=METADATA)
    def merge_store(self, seed, metadata):
        name = f"merged{next(self.counter)}"
        source = self.sources.setdefault(name, ModelSource())
        with hdstore.create(self.directory / name, DIM) as other:
            for document in self.create_documents(seed, SHARED_IDS[:3]):
                other.upsert_documents({"id": document.id, "trees": document.format_text(), "metadata": metadata}, name)
                source.upsert_document(document, metadata)
            other.delete_documents(source.documents.pop(seed % 3).id)
            if self.files:
                path = self.select_file(seed)
                other.import_files(path, metadata={"merged": True})
                self.sources[path].assign_metadata({"merged": True})
            self.store.merge(other)

    @rule()
    def compact(self):
        self.store.compact()
        live_words = {row.form for document in self.list_model_documents() for tree in document.trees for row in tree}
        assert find_stored_texts(self.store.path, self.unique_words) == self.unique_words & live_words

    @rule(method=st.sampled_from(["reindex", "reopen", "backup"]))
    def run_maintenance(self, method):
        path = self.store.path
        if method == "reindex":
            self.store.reindex()
            return
        if method == "backup":
            path = self.directory / f"backup{next(self.counter)}"
            self.store.backup(path)
        self.store.close()
        self.store = hdstore.open(path)

    @invariant()
    def compare_with_model(self):
        names = [name for source in self.store.sources() for name in (source.name, *source.aliases)]
        assert sorted(names) == sorted(map(str, self.sources))
        for name, source in self.sources.items():
            assert [(row.words, omit_id(row.metadata)) for row in self.store.sentences(source=name)] == [
                ([row.form for row in tree], document.get_visible_metadata())
                for document in source.documents
                for tree in document.trees
            ]
            for row, document in zip(self.store.list_documents(source=name), source.documents, strict=True):
                document.listed_id = document.listed_id or document.id or row.document
                expected = document.listed_id, len(document.trees), document.get_visible_metadata()
                assert (row.document, row.sentences, omit_id(row.metadata)) == expected
                stored = self.store.get_document(row.document, source=name)
                assert (stored.id, len(stored.sentences), stored.metadata) == expected

    @invariant()
    def compare_with_fresh_store(self):
        documents = self.list_model_documents()
        store = self.store
        model = ReferenceModel([tree for document in documents for tree in document.trees], DIM)
        with hdstore.create(self.directory / f"fresh{next(self.counter)}", DIM) as fresh:
            fresh.upsert_documents(
                {"id": number, "trees": list(map(format_tree, document.trees)), "metadata": document.metadata}
                for number, document in enumerate(documents)
            )
            assert get_fingerprint(store) == get_fingerprint(fresh)
            assert store.words(counts=True) == fresh.words(counts=True)
            assert (store.tags(), store.paths()) == (fresh.tags(), fresh.paths())
            for *_, a, b, _, _ in model.pairs[:: len(model.pairs) // 2 + 1]:
                assert [row[:2] for row in store.analogy(a, b, b, 99, "exact", rank="count")] == model.analogy(a, b, b)
                assert store.analogy(a, b, b, method="vector") == fresh.analogy(a, b, b, method="vector")
                assert list_collocates(store, a) == list_collocates(fresh, a)
            for (where, matches), queried in itertools.product(FILTERS, [store, fresh]):
                if self.has_keys(where):
                    trees = [tree for item in documents if matches(item.get_visible_metadata()) for tree in item.trees]
                    expected = sorted([row.form for row in tree] for tree in trees)
                    assert sorted(row.words for row in queried.sentences(where=where)) == expected
                else:
                    with pytest.raises(hdstore.ArgumentError, match="metadata key"):
                        queried.sentences(where=where)
        shutil.rmtree(fresh.path)


@pytest.mark.endurance
def test_any_history_equals_a_fresh_build(is_long_run):
    options = settings(max_examples=100 if is_long_run else 6, stateful_step_count=20)
    run_state_machine_as_test(StoreHistory, settings=options)
