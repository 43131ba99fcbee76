"""The upgrade of earlier formats. tests/support/create_0001_stores.py and create_0002_store.py describe the stores."""

import errno
import itertools
import json
import os
import shutil
import signal
import sqlite3
import subprocess
import tarfile
from contextlib import closing, contextmanager

import pytest

import hdstore
from hdstore.corpus.lexicon import ATTRIBUTES
from hdstore.corpus.tokens import TOKEN_DTYPE
from hdstore.storage import schema
from tests.support.create_0001_stores import SETTINGS, describe_store, format_documents
from tests.support.create_0002_store import describe_annotated_store
from tests.support.helpers import COMMAND, DATA_DIRECTORY, OWLS_CONLLU, flip_bits, get_fingerprint, read_files
from tests.support.stored_bytes import find_stored_texts
from tests.support.system import fill_disk, mount_read_only, mount_tmpfs, run_child

TRANSIENT_NAMES = ("index", "writer.lock", "catalog.sqlite-wal", "catalog.sqlite-shm")
OLD_STORES = [("killed", "0001"), ("tiny.hd", "0002")]
FIRST_TEXT = "Les hiboux chassent au lac."


@pytest.fixture
def expected(tmp_path):
    """Unpack the stores into `tmp_path`, and return what its version read from each. Only tiny.hd has format 0002."""
    with tarfile.open(DATA_DIRECTORY / "format-0002.tar.gz") as archive:
        archive.extractall(tmp_path, filter="data")
    description = json.loads((tmp_path / "expected.json").read_text("utf-8"))
    with tarfile.open(DATA_DIRECTORY / "format-0001-settings.tar.gz") as archive:
        archive.extractall(tmp_path, filter="data")
    return json.loads((tmp_path / "expected.json").read_text("utf-8")) | {"tiny.hd": description}


def assert_opens_whole(path, expected_description):
    with hdstore.open(path) as store:
        assert store.info().format == schema.FORMAT
        describe = describe_annotated_store if "annotations" in expected_description else describe_store
        assert json.loads(json.dumps(describe(store))) == expected_description


def get_stored_format(path):
    with closing(sqlite3.connect(path / "catalog.sqlite")) as catalog:
        return catalog.execute("SELECT version_num FROM alembic_version").fetchone()[0]


def list_data_files(path):
    """Return the name of each entry of a store, without its random suffix. TRANSIENT_NAMES are omitted."""
    return sorted(entry.name.split("-")[0] for entry in path.iterdir() if entry.name not in TRANSIENT_NAMES)


@pytest.mark.parametrize("name", [*SETTINGS, "empty", "killed"])
def test_the_upgrade_keeps_every_setting_source_sentence_and_vector(name, expected, tmp_path):
    assert_opens_whole(tmp_path / name, expected[name])
    assert_opens_whole(tmp_path / name, expected[name])
    assert list_data_files(tmp_path / name).count("vectors") == 1


def read_token_columns(store):
    """Return every column of the live tokens, with text in place of string ids."""
    with store._read_corpus() as corpus:
        token_ids = corpus.live_ranges.expand()
        texts = {name: corpus.get_strings(name).get_texts(corpus.get_column(name, token_ids)) for name in ATTRIBUTES}
        return texts | {
            name: corpus.get_column(name, token_ids).tolist() for name in TOKEN_DTYPE.names[2:] if name not in texts
        }


def test_the_upgrade_gives_the_columns_of_a_fresh_import(expected, tmp_path):
    with hdstore.open(tmp_path / "tiny.hd") as upgraded, hdstore.create(tmp_path / "fresh.hd", 64) as fresh:
        for source in upgraded.sources():
            fresh.add(list(upgraded.sentences(source=source.name)), source.name, mix=True)
        assert read_token_columns(upgraded) == read_token_columns(fresh)


def test_the_upgrade_reports_progress_once(expected, tmp_path):
    amounts = []

    class RecordingProgress(hdstore.Progress):
        @contextmanager
        def task(self, label, total):
            yield amounts.append

    hdstore.open(tmp_path / "default", progress=RecordingProgress()).close()
    assert sum(amounts) > 0
    amounts.clear()
    hdstore.open(tmp_path / "default", progress=RecordingProgress()).close()
    assert amounts == []


def intercept_file_changes(monkeypatch, callback):
    """Call `callback` before each sync, rename and deletion."""

    def wrap_function(function):
        def call_after_callback(*arguments, **options):
            callback()
            return function(*arguments, **options)

        return call_after_callback

    for name in ("fsync", "rename", "replace", "unlink"):
        monkeypatch.setattr(os, name, wrap_function(getattr(os, name)))


@pytest.mark.parametrize("fault", ["kill", "error"])
@pytest.mark.parametrize(("name", "old_format"), OLD_STORES)
def test_a_fault_at_any_step_leaves_the_old_store_or_the_new(name, old_format, fault, expected, tmp_path):
    hdstore.open(shutil.copytree(tmp_path / "default", tmp_path / "reference")).close()
    old_files = {path.name: data for path, data in read_files(tmp_path / name).items() if path.match("vectors-*")}
    formats = set()
    for fault_index in itertools.count():
        path = shutil.copytree(tmp_path / name, tmp_path / f"trial{fault_index}")

        def upgrade_with_fault(path=path, fault_index=fault_index):
            steps = itertools.count()

            def inject_fault():
                if next(steps) == fault_index:
                    if fault == "kill":
                        os.kill(os.getpid(), signal.SIGKILL)
                    raise OSError(errno.EIO, "Input/output error")

            intercept_file_changes(pytest.MonkeyPatch(), inject_fault)
            try:
                hdstore.open(path).close()
            except hdstore.StoreError:
                os._exit(3)
            os._exit(3 if next(steps) > fault_index else 0)

        status = run_child(upgrade_with_fault)
        assert status in (0, 3, -signal.SIGKILL)
        formats.add(stored_format := get_stored_format(path))
        if stored_format == old_format:
            assert all((path / file_name).read_bytes() == data for file_name, data in old_files.items())
        assert_opens_whole(path, expected[name])
        with hdstore.open(path) as store:
            store.compact()
        assert list_data_files(path) == list_data_files(tmp_path / "reference")
        if status == 0:
            break
    assert fault_index > 5 and len(formats) == 2


def test_concurrent_opens_upgrade_once(expected, tmp_path):
    command = [*COMMAND, "info", tmp_path / "default"]
    children = [subprocess.Popen(command, stdout=subprocess.DEVNULL) for _ in range(3)]
    assert [child.wait(120) for child in children] == [0, 0, 0]
    assert_opens_whole(tmp_path / "default", expected["default"])


@pytest.mark.parametrize("name", ["default", "killed"])
def test_an_old_store_in_a_read_only_directory_is_readable(name, expected, tmp_path, monkeypatch):
    (temporary_directory := tmp_path / "temporary").mkdir()
    monkeypatch.setattr("tempfile.tempdir", str(temporary_directory))
    contents = read_files(tmp_path / name)
    with mount_read_only(tmp_path / name) as path:
        assert_opens_whole(path, expected[name])
        with hdstore.open(path) as store:
            assert store.path == path and store.similar("hiboux")
            with pytest.raises(hdstore.StoreError, match="read-only"):
                store.remove("feed")
            store.backup(tmp_path / "backup")
    assert read_files(tmp_path / name) == contents and list(temporary_directory.iterdir()) == []
    assert_opens_whole(tmp_path / "backup", expected[name])


@pytest.mark.parametrize(("name", "old_format"), [("default", "0001"), ("tiny.hd", "0002")])
def test_an_old_store_is_kept_until_the_disk_has_room_for_its_upgrade(name, old_format, expected, tmp_path):
    with mount_tmpfs(tmp_path / "disk", 4_000_000) as directory:
        path = shutil.copytree(tmp_path / name, directory / "store")
        fill_disk(directory)
        attempt_count = 0
        while not attempt_count or get_stored_format(path) == old_format:
            assert_opens_whole(path, expected[name])
            attempt_count += 1
            os.truncate(directory / "filler", (directory / "filler").stat().st_size - 98_304)
        assert attempt_count > 2
        assert_opens_whole(path, expected[name])


def test_documents_of_an_upgraded_store_can_be_edited_and_erased(expected, tmp_path):
    with hdstore.open(tmp_path / "tiny.hd") as store:
        documents = store.list_documents()
        first, second, *_ = documents
        assert len({row[:2] for row in documents}) == len(documents)
        assert store.delete_documents(first.document) == 1
        record = {"id": second.document, "trees": OWLS_CONLLU}
        assert store.upsert_documents(record, second.source) == (0, 1, 0)
        assert store.delete_documents(where={"genre": "chat"}) == 1
        store.compact()
        assert store.verify(deep=True).ok and len(store.list_documents()) == len(documents) - 2
    assert find_stored_texts(tmp_path / "tiny.hd", ['"chat"', "withdrawn", "fiction"]) == {"fiction"}


def test_a_deleted_document_of_an_upgraded_file_does_not_return(expected, tmp_path):
    with hdstore.open(tmp_path / "default") as store:
        store.delete_documents(store.list_documents(source="named")[0].document, source="named")
        fingerprint = get_fingerprint(store)
        assert store.import_files(tmp_path / "corpus/named.conllu", name="named", mix=True).added == []
        assert get_fingerprint(store) == fingerprint


def test_an_upgraded_and_edited_file_with_other_comments_is_refused(expected, tmp_path):
    path = tmp_path / "lake.conllu"
    with hdstore.open(tmp_path / "tiny.hd") as store:
        first = store.list_documents()[0]
        store.delete_documents(first.document)
        store.set_metadata(first.source, {"year": 1999})
        store.remove(*store.sources()[0].aliases)
        path.write_text(format_documents(range(20)).replace("fiction", "unknown"), "utf-8")
        with pytest.raises(hdstore.SourceError, match="has changed"):
            store.import_files(path, name=first.source, mix=True)
        path.write_text(format_documents(range(20)), "utf-8")
        assert store.import_files(path, name=first.source, mix=True).skipped == [(first.source, "unchanged")]


def test_an_upgraded_and_edited_file_is_not_confused_with_other_annotations(expected, tmp_path):
    path = tmp_path / "corpus/named.conllu"
    with hdstore.open(tmp_path / "default") as store:
        store.delete_documents(store.list_documents(source="named")[0].document, source="named")
        assert store.import_files(path, name="copy", mix=True).sentences == 80


def test_an_old_store_with_a_damaged_vector_is_upgraded_from_its_sentences(expected, tmp_path):
    (path,) = (tmp_path / "default").glob("vectors-*")
    for offset in range(0, path.stat().st_size, 128):
        flip_bits(path, offset)
    assert_opens_whole(tmp_path / "default", expected["default"])


def test_an_old_store_with_a_damaged_sentence_block_is_not_upgraded_silently(expected, tmp_path):
    with closing(sqlite3.connect(tmp_path / "default/catalog.sqlite")) as catalog, catalog:
        catalog.execute("UPDATE passages SET data = substr(data, 2) WHERE sentences = 64")
    with pytest.raises(hdstore.DamageError, match="named"), hdstore.open(tmp_path / "default") as store:
        list(store.sentences())


@pytest.mark.parametrize("name", ["default", "lemmas"])
def test_importing_again_adds_annotations_and_no_sentences(name, expected, tmp_path):
    with hdstore.open(tmp_path / name) as store:
        assert store.sentences(source="named")[0].text == "Les hiboux chassent à le lac ."
        report = store.import_files(tmp_path / "corpus/named.conllu", name="named", mix=True)
        assert ([added.how for added in report.added], report.sentences) == (["annotated"], 0)
        first_sentence = store.sentences(source="named")[0]
        assert (first_sentence.text, first_sentence.metadata["genre"]) == (FIRST_TEXT, "fiction")
        assert first_sentence.features[2] == {"Tense": "Pres"}
        assert store.verify(deep=True).fingerprint == expected[name]["fingerprint"]
        report = store.import_files(tmp_path / "corpus/named.conllu", name="named", mix=True)
        assert report.skipped == [("named", "unchanged")]


def test_a_moved_file_is_annotated_under_its_new_name(expected, tmp_path):
    path = tmp_path / "corpus/moved.conllu"
    with hdstore.open(tmp_path / "default") as store:
        report = store.import_files([path, path.with_name("phrases.mrg")], mix=True)
        assert (len(report.renamed), report.sentences) == (2, 0)
        assert store.sentences(source=path)[0].text == FIRST_TEXT
        assert get_fingerprint(store) == expected["default"]["fingerprint"]


def test_a_file_that_has_grown_since_is_annotated_and_extended(expected, tmp_path):
    path = tmp_path / "corpus/named.conllu"
    path.write_text(format_documents(range(42)), "utf-8")
    with hdstore.open(tmp_path / "default") as store:
        assert store.import_files(path, name="named", mix=True).sentences == 4
        assert [row.text for row in store.sentences(source="named")] == [row.text for row in hdstore.read(path)]
        assert store.verify(deep=True).ok


def test_an_old_feed_continues_after_its_greatest_line(expected, tmp_path):
    with hdstore.open(tmp_path / "default") as store:
        store.add(format_documents([0]), "feed", mix=True)
        lines = [sentence.line for sentence in store.sentences(source="feed")]
    assert lines[:6] == [1, 4, 7, 4, 7, 10] and lines[6] > 10


def test_merging_an_old_store_leaves_it_unchanged(expected, tmp_path):
    with hdstore.create(tmp_path / "new", 64) as store:
        store.merge(tmp_path / "default", mix=True)
        assert store.verify(deep=True).fingerprint == expected["default"]["fingerprint"]
    assert get_stored_format(tmp_path / "default") == "0001"


def test_a_file_that_is_imported_through_a_symlink_is_annotated(expected, tmp_path):
    """0.1.0 named a source by the path of the link's target."""
    path = tmp_path / "corpus/moved.conllu"
    link = tmp_path / "link.conllu"
    link.symlink_to(path)
    with closing(sqlite3.connect(tmp_path / "default/catalog.sqlite")) as catalog, catalog:
        catalog.execute("UPDATE sources SET name = ? WHERE name LIKE '%moved.conllu'", [str(path)])
    with hdstore.open(tmp_path / "default") as store:
        assert store.import_files(link, mix=True).sentences == 0
        assert store.sentences(source=link)[0].text == FIRST_TEXT


def test_cache_files_of_the_old_format_are_ignored(expected, tmp_path):
    """A crash can fall between the upgrade's commit and the deletion of these files."""
    old_caches = read_files(tmp_path / "default/index")
    with hdstore.open(tmp_path / "default") as store:
        for path, data in old_caches.items():
            path.write_bytes(data)
        assert store.cleanup(store.environment_vector("hiboux"))[0].word == "hiboux"
        assert store.similar("hiboux")
