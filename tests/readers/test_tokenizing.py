"""Plain text as linear sentences: their words, lemmas, paths and vectors."""

import random

import numpy as np
import pytest

import hdstore
from hdstore.ingest import executors
from hdstore.readers.plain_text import MAX_SENTENCE_TOKENS
from tests.support.helpers import get_fingerprint
from tests.support.model import ReferenceModel

PIECES = [
    *("Owls", "hunt", "mice", "didn't", "l'âne", "_so_", "3,000.5", "Dr.", "U.S.", "猫が好きです", "ภาษา", "👍🏽", "é"),
    *'.!?,"()—_#。-/\\\u200d',
]


def read_prose(tmp_path, text, language=None):
    path = tmp_path / "prose.txt"
    path.write_text(text, "utf-8")
    return list(hdstore.read(path, "text", language=language))


def generate_prose(seed, count):
    rng = random.Random(seed)
    return "".join(rng.choice(PIECES) + rng.choice(["", " ", " ", " "]) for _ in range(count))


@pytest.mark.parametrize(
    ("language", "text", "words", "lemmas"),
    [
        ("en", "The mice weren’t hiding.", "The mice were n’t hiding .", "the mouse be not hide ."),
        ("en", "We can't, _really_", "We ca n't , _ really _", None),
        ("fr", "L'âne vient aujourd'hui.", "L' âne vient aujourd'hui .", "le âne venir aujourd'hui ."),
        ("de", "Die Häuser kosten 3,50 €.", "Die Häuser kosten 3,50 € .", "der Haus kosten 3,50 € ."),
        ("zh", "我喜欢吃苹果。", "我 喜欢 吃 苹果 。", None),
        ("ja", "猫が好きです。", "猫 が 好き です 。", None),
        (None, "The mice weren’t hiding.", "The mice weren’t hiding .", None),
    ],
)
def test_words_and_lemmas(tmp_path, language, text, words, lemmas):
    (sentence,) = read_prose(tmp_path, text, language)
    assert (sentence.scheme, sentence.text, sentence.words) == ("linear", text, words.split())
    if lemmas:
        assert sentence.lemmas == lemmas.split()
    assert any(sentence.lemmas) == (language in ("en", "fr", "de"))


def test_sentences_have_the_lines_on_which_they_start(tmp_path):
    sentences = read_prose(tmp_path, "Dr. Ash saw\nan owl. It flew\naway.\n\nMice hid", "en")
    assert [(row.text, row.line) for row in sentences] == [
        ("Dr. Ash saw an owl.", 1),
        ("It flew away.", 2),
        ("Mice hid", 5),
    ]


@pytest.mark.parametrize("language", [None, "en", "fr", "ja"])
@pytest.mark.parametrize("seed", range(3))
def test_no_character_is_lost_or_added(tmp_path, store, language, seed):
    text = generate_prose(seed, 4000)
    sentences = read_prose(tmp_path, text, language)
    assert "".join(word for sentence in sentences for word in sentence.words) == text.replace(" ", "")
    assert all(sentence.text in text for sentence in sentences)
    store.add(sentences[:50])
    assert [row.text for row in store.sentences()] == [row.text for row in sentences[:50]]


def test_a_sentence_without_an_end_is_cut(tmp_path):
    sentences = read_prose(tmp_path, "owls hunt\n" * 700)
    assert sum(map(len, sentences)) == 1400 and max(map(len, sentences)) <= MAX_SENTENCE_TOKENS
    assert [row.line for row in sentences] == [1 + 117 * index for index in range(6)]


@pytest.mark.parametrize("max_path", [None, 2])
def test_a_memory_vector_binds_each_word_to_its_signed_distance(tmp_path, jit_mode, max_path):
    model = ReferenceModel([], dim=64)
    with hdstore.create(tmp_path / "text.hd", 64, max_path=max_path, language="en") as store:
        store.add(["Owls hunt mice, and owls sleep.", "Mice fear owls."] * 9, format="text")
        expected = np.zeros(64, np.int64)
        for sentence in store.sentences():
            for start in (index for index, word in enumerate(sentence.words) if word.lower() == "owls"):
                for end, (word, tag) in enumerate(zip(sentence.words, sentence.tags, strict=True)):
                    if 0 < abs(end - start) <= (max_path or 99):
                        assert sentence.path(start, end) == f"{end - start:+d}"
                        keys = ("word", word.lower()), ("tag", tag), ("path", f"{end - start:+d}")
                        expected += np.prod([model.make_symbol(*key) for key in keys], axis=0)
        assert np.array_equal(store.memory_vector("owls"), expected)
        assert dict(store.paths())["+1"] == 9 * (7 + 3)
        assert store.verify(deep=True).ok


def test_worker_processes_store_what_one_process_does(tmp_path, monkeypatch):
    (tmp_path / "books").mkdir()
    for seed in range(6):
        (tmp_path / "books" / f"{seed}.txt").write_text("Owls hunt. " + generate_prose(seed, 200 + 60 * seed), "utf-8")
    results = []
    for min_bytes in (1 << 30, 0):
        monkeypatch.setattr(executors, "_MIN_POOLED_TEXT_BYTES", min_bytes)
        monkeypatch.setattr(executors, "_TEXT_BYTES_PER_TASK", 2500)
        monkeypatch.setattr(executors, "_MAX_POOLED_FILE_BYTES", (tmp_path / "books" / "4.txt").stat().st_size)
        with hdstore.create(tmp_path / f"{min_bytes}.hd", 64, language="en", workers=2) as store:
            store.import_files(tmp_path / "books")
            results.append((get_fingerprint(store), list(store.sources())))
            assert not store.import_files(tmp_path / "books").added
    assert results[0] == results[1] and len(results[0][1]) == 6


def test_an_analogy_follows_the_words_between_a_pair(store):
    store.add(["Shoes and socks lay there.", "Mosses and ferns grow here.", "We like shoes."], format="text")
    (answer,) = store.analogy("shoes", "socks", "mosses", 1, why=True)
    assert answer.word == "ferns"
    assert "word after 'and'" in [reason.role for reason in answer.why]


def test_the_command_line_says_how_to_get_lemmas_and_takes_a_negative_distance(tmp_path, cli):
    (tmp_path / "a.txt").write_text("Owls hunt mice.")
    assert "--language en" in cli("import", tmp_path / "s.hd", tmp_path / "a.txt").stdout
    assert "language is None, not en" in cli("import", tmp_path / "s.hd", tmp_path / "a.txt", "--language", "en").stderr
    assert "--language" not in cli("import", tmp_path / "en.hd", tmp_path / "a.txt", "--language", "en").stdout
    assert "no lemmas are available" in cli("import", tmp_path / "x.hd", tmp_path / "a.txt", "--language", "xx").stderr
    assert cli("probe", tmp_path / "s.hd", "hunt", "_", "-1").stdout.startswith("owls")
