"""Mangled files give sentences or ParseError, and nothing else."""

import itertools
import random

import pytest

import hdstore
from hdstore import jit
from hdstore.readers.decoding import read_chunks
from hdstore.readers.lists import read_questions, read_word_list
from hdstore.readers.options import ErrorLog
from hdstore.readers.raw_text import iter_paragraphs
from hdstore.readers.tables import read_table
from hdstore.readers.test_sets import read_test_set
from hdstore.readers.text_documents import iter_text_documents
from hdstore.readers.validation import find_sentence_error
from tests.readers.cases import FORMAT_CASES, INPUT_CASES, TREE, make_tar, make_zip

PIECES = [
    *(bytes([byte]) for byte in b"()\t\n\r #_-.01 9*\\/<>$;\0\xff\xc3"),
    *b"(( )) () (ROOT (-NONE- (ID (CODE -LRB- /* */ /~* *x* 1-2 1.1 99999999999 \xef\xbb\xbf \xc2\xa0".split(b" "),
    b"\n\n",
    *(b",", b'"', b"|", b": ", b"sep=;\n"),
    b"# sent_id = ",
    b"# global.columns = FORM HEAD\n",
    b"(" * 7000,
]


def mutate_sample(rng, samples):
    data = bytearray(rng.choice(samples))
    for _ in range(rng.choice([1, 1, 2, 3, 8, 30])):
        offset = rng.randint(0, len(data))
        size = rng.choice([0, 1, 1, 2, 10, 200])
        other = rng.choice(samples)
        start = rng.randrange(len(other))
        data[offset : offset + size] = rng.choice(
            [b"", rng.choice(PIECES), other[start : start + size], rng.randbytes(1)]
        )
    return bytes(data)


def read_or_get_error(path, format):
    sentences = []
    try:
        sentences.extend(hdstore.read(path, format))
    except hdstore.ParseError as error:
        assert 1 <= error.line <= len(path.read_bytes().splitlines()) + 1
        return sentences, str(error)
    return sentences, None


def assert_valid_sentence(sentence):
    assert len(sentence.words) == len(sentence.tags) == len(sentence) > 0
    assert all(sentence.words)
    assert find_sentence_error(sentence) is None
    assert len(sentence.spans) == len(sentence.features) == len(sentence.misc) == len(sentence)


@pytest.mark.endurance
@pytest.mark.parametrize("formats", [("brackets", "icepahc", None), ("conllu", None)], ids=["brackets", "columns"])
def test_mangled_files_give_sentences_or_parse_errors(formats, is_long_run, tmp_path, monkeypatch):
    files = [path for path in sorted(FORMAT_CASES.iterdir()) if path.suffix != ".json"]
    samples = [path.read_bytes() for path in files if (".conll" in path.name) == (formats[0] == "conllu")]
    rng = random.Random(1)
    path = tmp_path / "fuzz"
    attempt_count = 100_000 if is_long_run else 1500
    error_count = 0
    for attempt in range(attempt_count):
        path.write_bytes(mutate_sample(rng, samples))
        format = rng.choice(formats)
        monkeypatch.setattr(jit, "remaining_steps", 0)
        sentences, error = read_or_get_error(path, format)
        error_count += bool(error)
        for sentence in sentences:
            assert_valid_sentence(sentence)
        if attempt % 10 == 0:
            monkeypatch.setattr(jit, "remaining_steps", float("inf"))
            assert read_or_get_error(path, format) == (sentences, error)
    assert 0 < error_count < attempt_count


def read_paragraphs(path):
    with open(path, "rb") as raw:
        chunks = read_chunks(raw.read, path.name)
        if head := next(chunks, None):
            for document in iter_text_documents(itertools.chain([head], chunks), path.name, None, ErrorLog()):
                list(iter_paragraphs(document.lines, path.name, ErrorLog(), False))


@pytest.mark.parametrize(
    "reader",
    [read_word_list, read_questions, read_test_set, read_table, read_paragraphs, lambda path: list(hdstore.read(path))],
    ids=["words", "questions", "test_set", "table", "raw_text", "trees"],
)
def test_mangled_downloads_give_a_result_or_an_hdstore_error(reader, is_long_run, tmp_path):
    files = [path for path in sorted(INPUT_CASES.iterdir()) if path.is_file()]
    samples = [path.read_bytes() for path in files] + [make_zip([("a", TREE)]), make_tar([("a", TREE)])[:1536]]
    rng = random.Random(1)
    attempt_count = 20_000 if is_long_run else 400
    error_count = 0
    for _ in range(attempt_count):
        path = tmp_path / f"fuzz{rng.choice(files).suffix}"
        path.write_bytes(mutate_sample(rng, samples))
        try:
            reader(path)
        except hdstore.HdstoreError:
            error_count += 1
    assert 0 < error_count < attempt_count
