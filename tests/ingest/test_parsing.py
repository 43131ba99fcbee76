"""Parsing a store's text: conversion, progress, interrupts, and the reuse of its pipeline."""

import io
import json
import shutil
from contextlib import contextmanager

import pytest
import spacy

import hdstore
from hdstore.ingest import survey
from hdstore.readers import objects, pipelines, raw_text
from tests.readers.cases import TREE, make_zip
from tests.support.helpers import OWLS_CONLLU

BOOKS = {f"{name}.txt": f"The {name} hunt mice.\n\nThe {name} sleep.\n" for name in ("bats", "cats", "owls")}


@pytest.fixture(autouse=True)
def isolate_registry(tmp_path, monkeypatch):
    monkeypatch.setenv("XDG_STATE_HOME", str(tmp_path / "state"))
    monkeypatch.setattr("hdstore.ingest.pipeline_registry._loaded_pipelines", {})


@pytest.fixture
def books(tmp_path):
    (tmp_path / "books").mkdir()
    for name, text in BOOKS.items():
        (tmp_path / "books" / name).write_text(text)
    return tmp_path / "books"


@pytest.fixture
def parser_calls(monkeypatch):
    """The texts of each call of a pipeline."""
    calls = []

    def record_call(pipeline, texts, *arguments):
        calls.append(texts)
        return pipelines.run_pipeline(pipeline, texts, *arguments)

    for module in (raw_text, objects):
        monkeypatch.setattr(module, "run_pipeline", record_call)
    return calls


def list_schemes(store):
    return [source.scheme for source in store.sources()]


def test_replacing_parses_a_store_and_keeps_ids_and_metadata(store, books, pipeline):
    (books / "notes.csv").write_text("text,n\nSame text.,1\nSame text.,2\nOther text.,3\n")
    shutil.copy(books / "owls.txt", books / "owls copy.txt")
    store.import_files(books, metadata={"genre": "nature"})
    store.set_metadata(document=store.list_documents()[3].document, metadata={"rating": 5})
    expected = {document.document: document.metadata for document in store.list_documents()}
    store.import_files(books, parse=pipeline, replace=True)
    assert {document.document: document.metadata for document in store.list_documents()} == expected
    assert list_schemes(store) == ["dependency"] * 4 and store.verify(deep=True).ok


def test_remaining_plain_text_is_named_before_parsing(store, books, pipeline, parser_calls):
    store.import_files(books)
    store.add("A note.", "notes")
    with pytest.raises(hdstore.SourceError, match=r"cats\.txt, .*owls\.txt, notes; .*mix=True"):
        store.import_files(books / "bats.txt", parse=pipeline, replace=True)
    with pytest.raises(hdstore.SourceError, match="replace=True"):
        store.import_files(books, parse=pipeline)
    assert parser_calls == []
    store.import_files(books / "bats.txt", parse=pipeline, replace=True, mix=True)
    assert list_schemes(store) == ["dependency", "linear", "linear", "linear"]


def test_a_store_of_constituency_trees_refuses_text_before_parsing(store, books, pipeline, parser_calls):
    store.add(TREE.decode())
    with pytest.raises(hdstore.SourceError, match="constituency"):
        store.import_files(books, parse=pipeline)
    assert parser_calls == []


@pytest.mark.parametrize("is_archive", [False, True])
@pytest.mark.parametrize("is_conversion", [False, True])
def test_an_interrupted_import_keeps_its_files_and_continues(
    is_conversion, is_archive, store, books, pipeline, parser_calls, monkeypatch
):
    path = books.with_suffix(".zip") if is_archive else books
    books.with_suffix(".zip").write_bytes(make_zip(BOOKS.items()))
    if is_conversion:
        store.import_files(path)
    monkeypatch.setattr(survey, "CHARACTERS_PER_TASK", 0.01)
    committed_schemes = []

    def interrupt_last_book(pipeline, texts, *arguments):
        if "owls" in texts[0]:
            committed_schemes.extend(list_schemes(store))  # what a kill would leave
            raise KeyboardInterrupt
        return pipelines.run_pipeline(pipeline, texts, *arguments)

    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr(raw_text, "run_pipeline", interrupt_last_book)
        store.import_files(path, parse=pipeline, replace=True)
    assert committed_schemes == ["dependency"] * 2 + ["linear"] * is_conversion
    store.import_files(path, parse=pipeline, replace=True)
    assert parser_calls == [["The owls hunt mice.", "The owls sleep."]]
    assert list_schemes(store) == ["dependency"] * 3 and store.verify(deep=True).ok


def test_replacing_parses_again_after_an_edit_or_with_other_weights(store, books, pipeline):
    language = spacy.load(pipeline)
    store.import_files(books, parse=language)
    store.delete_documents(store.list_documents()[0].document, source=books / "bats.txt")
    assert len(store.import_files(books, parse=pipeline, replace=True).added) == 1
    layer = next(layer for layer in language.get_pipe("parser").model.walk() if "W" in layer.param_names)
    layer.set_param("W", layer.get_param("W") + 1)
    assert len(store.import_files(books, parse=language, replace=True).added) == 3


def test_progress_counts_the_parsed_text(books, pipeline, parser_calls, tmp_path, monkeypatch):
    monkeypatch.setattr(raw_text, "CHARACTERS_PER_TASK", 1)
    events = []

    class RecordingProgress(hdstore.Progress):
        @contextmanager
        def task(self, label, total):
            yield lambda amount: events.append((total, amount, len(parser_calls))) if label == "Parsing" else None

    with hdstore.create(tmp_path / "s.hd", dim=64, workers=1, progress=RecordingProgress()) as store:
        store.import_files(books / "owls.txt", parse=pipeline)
    assert events == [(34, 19, 1), (34, 15, 2)]


WRITERS = {
    "import_files": lambda store, books, parse: store.import_files(books, parse=parse),
    "import_stream": lambda store, books, parse: store.import_stream(io.BytesIO(b"Owls hunt."), "feed", parse=parse),
    "add": lambda store, books, parse: store.add("Owls hunt.", parse=parse),
    "upsert": lambda store, books, parse: store.upsert_documents({"id": 1, "text": "Owls hunt."}, parse=parse),
}


@pytest.mark.parametrize("is_loaded", [False, True])
@pytest.mark.parametrize("writer", WRITERS)
def test_a_store_reuses_its_pipeline(writer, is_loaded, store, books, pipeline):
    WRITERS[writer](store, books, spacy.load(pipeline) if is_loaded else pipeline)
    with hdstore.open(store.path) as reopened:
        reopened.add("Bees dance.", "later")
        assert reopened.parse_sentence("Bees dance.").scheme == "dependency"
    assert {(source.scheme, source.parser) for source in store.sources()} == {("dependency", "en_pipeline 0.0.0")}
    assert not any(bytes(pipeline) in path.read_bytes() for path in store.path.rglob("*") if path.is_file())


def test_a_loaded_pipeline_reads_like_its_directory_and_is_left_unchanged(books, pipeline):
    language = spacy.load(pipeline)
    assert list(hdstore.read(books, parse=language)) == list(hdstore.read(books, parse=pipeline))
    assert all(layer.ops.use_blis for layer in language.get_pipe("parser").model.walk())
    for value, message in [(spacy.blank("en"), "no dependency parser"), (5, "not int")]:
        with pytest.raises(hdstore.ArgumentError, match=message):
            list(hdstore.read(books, parse=value))


def test_many_texts_are_parsed_in_batches(store, pipeline, parser_calls):
    texts = [f"Owl {index} hunts.\n\nIt sleeps." for index in range(20)]
    store.add(texts, parse=pipeline)
    store.upsert_documents({"id": index, "text": text} for index, text in enumerate(texts))
    assert list(map(len, parser_calls)) == [2, 38, 2, 38]
    store.add(texts[7], "alone")
    expected = [sentence.record for sentence in store.sentences(source="alone")]
    assert [sentence.record for sentence in store.get_document(7).sentences] == expected
    with pytest.raises(hdstore.ParseError, match="record 3"):
        store.upsert_documents({"id": index, "text": text} for index, text in enumerate(["a", "b", "c\0"]))


def copy_pipeline(pipeline, directory, **metadata):
    shutil.copytree(pipeline, directory)
    meta_path = directory / "meta.json"
    meta_path.write_text(json.dumps(json.loads(meta_path.read_text()) | metadata))
    return directory


def test_a_missing_pipeline_is_named_and_trees_are_still_accepted(store, books, pipeline, tmp_path):
    directory = copy_pipeline(pipeline, tmp_path / "model", name="custom")
    store.add("Owls hunt.", parse=directory)
    directory.rename(tmp_path / "moved")
    for write in (*WRITERS.values(), lambda store, books, parse: store.parse_sentence("Owls hunt.")):
        with pytest.raises(hdstore.HdstoreError, match=r"'en_custom 0\.0\.0'.*DIRECTORY"):
            write(store, books, None)
    assert store.import_stream(io.BytesIO(OWLS_CONLLU.encode()), "trees").sentences == 1
    store.parse_sentence("Owls hunt.", tmp_path / "moved")
    assert store.parse_sentence("Owls hunt.").scheme == "dependency"


def test_a_recorded_name_is_never_a_path(store, pipeline, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    store.add("Owls hunt.", parse=copy_pipeline(pipeline, tmp_path / "en_pipeline"))
    (tmp_path / "state" / "hdstore" / "pipelines.json").write_text("[1")
    with pytest.raises(hdstore.ArgumentError, match="not available"):
        store.parse_sentence("Owls hunt.")


@pytest.mark.parametrize(
    ("language", "expected"), [("de", "de_core_news_sm"), ("zh", "zh_core_web_sm"), ("tr", "MODEL")]
)
def test_a_hint_names_a_model_of_the_stores_language(language, expected, books, cli, tmp_path):
    with hdstore.create(tmp_path / "s.hd", dim=64, language=language) as store:
        store.add(OWLS_CONLLU)
        with pytest.raises(hdstore.ArgumentError, match=f'parse="{expected}"'):
            store.parse_sentence("Eulen jagen.")
    for path in (books, books / "owls.txt"):
        message = cli("import", store.path, path).stderr
        assert f"--parse {expected}" in message and "en_core" not in message
    assert "en_core" not in cli("import", store.path, books, "--parse", "no_such_model").stderr


def test_a_hint_names_the_recorded_model(store, pipeline, tmp_path):
    language = spacy.blank("de")
    language.add_pipe("parser", source=spacy.load(pipeline))
    language.meta |= {"name": "core_news_md", "version": "0.0.1"}
    language.to_disk(tmp_path / "model")
    store.add("Eulen jagen.", parse=tmp_path / "model")
    shutil.rmtree(tmp_path / "model")
    with pytest.raises(hdstore.ArgumentError, match="spacy download de_core_news_md"):
        store.parse_sentence("Eulen jagen.")
