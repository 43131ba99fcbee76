"""Queries on plain text: windows, and the error or notice for what needs a parse. The text is model-written."""

import math
import random
import shlex

import numpy as np
import pytest

import hdstore

SENTENCES = [
    "Owls hunt mice at night.",
    "The owl hunted small mice at dawn.",
    "Foxes hunt mice at night, too.",
    "Hawks didn't hunt rabbits.",
    "Owls give up the hunt.",
    "Foxes gave it up.",
    "A well-known owl sleeps.",
]
TREE = "(S (NP (NNS Owls)) (VP (VBP hunt) (NP (NNS voles))))"
EDGE_REQUEST = "pattern { V -[obj]-> O }"
PARSE_QUERIES = [
    lambda store: store.sketch("hunt", role="object"),
    lambda store: store.sketch("hunt", tag="VERB"),
    lambda store: store.sketch("hunt", paths=True, role="1100"),
    lambda store: store.compare("owl", "hunt", role="object"),
    lambda store: store.sentences("hunt", role="object"),
    lambda store: store.sentences("hunt", role="obj"),
    lambda store: store.sentences("hunt", role="0:obj"),
    lambda store: store.sentences("hunt", tag="VBP"),
    lambda store: store.sentences("hunt", partner_tag="NOUN"),
    lambda store: store.words(tag="NOUN"),
    lambda store: store.tags("NN*"),
    lambda store: store.paths("0:*"),
    lambda store: store.contexts("hunt", tag="NNS"),
    lambda store: store.contexts("hunt", path="1100"),
    lambda store: store.similar("hunt", tag="VERB"),
    lambda store: store.get_vectors(["hunt"], lemma=True, tag="VERB"),
    lambda store: store.probe("hunt", "NNS", "+1"),
    lambda store: store.probe("hunt", "_", "10"),
    lambda store: store.fill(TREE.replace("voles", "___")),
    lambda store: store.count_matches(EDGE_REQUEST),
    lambda store: store.count_matches("pattern { V -> O }"),
    lambda store: store.count_matches("pattern { V ->> O }"),
    lambda store: store.count_matches("pattern { X [] } without { X -> * }"),
    lambda store: store.count_matches("pattern { X [upos=NOUN] }"),
    lambda store: store.count_matches("pattern { X [upos<>VERB] }"),
    lambda store: store.count_matches('pattern { X [xpos=re"NN.*"] }'),
    lambda store: store.count_matches("pattern { X [deprel=nsubj] }"),
    lambda store: store.count_matches("pattern { X [Number=Plur] }"),
    lambda store: store.count_matches("global { is_projective }"),
    lambda store: store.group_matches("pattern { X < Y }", "X -> Y"),
    lambda store: store.group_matches("pattern { X < Y }", "X.upos"),
    lambda store: store.group_occurrences("hunt", "upos"),
]


class NoticeLog(hdstore.Progress):
    def __init__(self):
        self.messages = []

    def notice(self, message):
        self.messages.append(message)


@pytest.fixture(scope="module")
def text_store(tmp_path_factory):
    with hdstore.create(tmp_path_factory.mktemp("text") / "s.hd", 2048, language="en") as store:
        store.add(SENTENCES * 5, "text", format="text")
        yield store


@pytest.fixture(scope="module")
def mixed_path(tmp_path_factory):
    with hdstore.create(tmp_path_factory.mktemp("mixed") / "s.hd", 64, language="en") as store:
        store.add(SENTENCES * 5, "text", format="text")
        store.add([TREE] * 5, "trees", mix=True)
        return store.path


def get_counts(sketch):
    return {table.role: {row.word: row.count for row in table.rows} for table in sketch.tables}


def test_a_sketch_counts_the_lemmas_on_each_side(text_store):
    sketch = text_store.sketch("mice", window=2, examples=1)
    assert get_counts(sketch) == {
        "left 2": {"hunt": 15, "owl": 5, "fox": 5, "small": 5},
        "right 2": {"at": 15, "night": 10, "dawn": 5},
    }
    row = next(row for row in sketch if row.word == "hunt")
    assert (row.phrase, row.log_dice) == ("hunt mice", pytest.approx(14 + math.log2(2 * 15 / (15 + 25))))
    assert row.examples[0].word == "mice"
    assert list(get_counts(text_store.sketch("mice"))) == ["left 3", "right 3"]


def test_a_role_names_its_window(text_store):
    assert get_counts(text_store.sketch("mice", role="right 1")) == {"right 1": {"at": 15}}
    assert get_counts(text_store.sketch("mice", role="right", window=1)) == {"right 1": {"at": 15}}
    assert text_store.sentences("mice", role="right") == text_store.sentences("mice", role="right 3")
    for options in ({"role": "object", "window": 2}, {"role": "+1"}, {"window": 2, "paths": True}, {"window": 21}):
        with pytest.raises(hdstore.ArgumentError):
            text_store.sketch("mice", **options)


def test_a_phrase_is_adjacent_words_and_a_combination_is_near_ones(text_store):
    assert get_counts(text_store.sketch("give up", window=1)) == {"left 1": {"owl": 5}, "right 1": {"the": 5}}
    assert get_counts(text_store.sketch("didn't", window=1)) == {"left 1": {"hawk": 5}, "right 1": {"hunt": 5}}
    assert get_counts(text_store.sketch("well-known", window=1)) == {"left 1": {"a": 5}, "right 1": {"owl": 5}}
    frequencies = {
        "give + up": 10,
        "up give": 0,
        "owl + at": 5,
        "owl + night": 0,
        "night + owl": 0,
        "give up + hunt": 5,
    }
    assert {word: text_store.sketch(word).headword.frequency for word in frequencies} == frequencies
    assert get_counts(text_store.sketch("hunt", partner="small"))["right 3"] == {"mouse": 5, "at": 5}


def test_function_words_follow_the_others_unless_they_are_typical(store):
    rng = random.Random(3)
    words = ["the", "of", "on"] * 30 + [f"word{number}" for number in range(600)]
    lines = [" ".join(rng.choices(words, k=10)) for _ in range(1000)]
    lines += [" ".join([*rng.choices(words, k=3), "depend", "on", *rng.choices(words, k=2)]) for _ in range(300)]
    store.add([*lines, *["we depend upon it"] * 4], format="text")
    left, right = store.sketch("depend", 4).tables
    assert {"the", "of", "on"}.isdisjoint(row.word for row in left.rows)
    assert right.rows[0].word == "on"
    assert "the" in {row.word for row in store.sketch("depend", None)}


def test_similar_words_share_collocates_in_windows(text_store):
    answer = next(row for row in text_store.similar("owl", 30, why=True) if row.word == "fox")
    assert ("right 3", "hunt", 10, 5) in [(row.role, row.word, row.count_a, row.count_b) for row in answer.why]


@pytest.mark.parametrize("query", PARSE_QUERIES)
def test_a_query_that_needs_a_parse_says_so(text_store, query):
    with pytest.raises(hdstore.ArgumentError, match=r"needs a parse.*import_files\(.*replace=True") as error:
        query(text_store)
    assert error.value.code == "needs_parse"


@pytest.mark.parametrize("query", PARSE_QUERIES)
def test_a_mixed_store_reports_the_text_that_a_query_omits(mixed_path, query):
    log = NoticeLog()
    with hdstore.open(mixed_path, progress=log) as store:
        query(store)
    assert any("needs a parse, and 230 of the 245 tokens are plain text" in message for message in log.messages)


def test_a_subcorpus_of_one_scheme_is_queried_as_such(mixed_path):
    log = NoticeLog()
    with hdstore.open(mixed_path, progress=log) as store:
        assert store.count_matches(EDGE_REQUEST, source="trees") == 5
        assert get_counts(store.sketch("hunt", source="trees"))["object"] == {"voles": 5}
        assert not log.messages
        assert store.sketch("hunt").headword.frequency == 30
        with pytest.raises(hdstore.ArgumentError, match="the subcorpus has only plain text"):
            store.count_matches(EDGE_REQUEST, source="text")


def test_requests_on_order_forms_and_lemmas_need_no_parse(text_store):
    counts = {
        'pattern { V [lemma="hunt"]; N [form="mice"]; V < N }': 10,
        'pattern { V [lemma="hunt"]; N [lemma="mouse"]; V << N }': 15,
        'pattern { V [lemma="hunt", xpos=INFLECTED] }': 5,
        'pattern { X [form="night"]; P [upos=re"PUN.*"]; X < P }': 10,
    }
    assert {request: text_store.count_matches(request) for request in counts} == counts


def test_a_gap_is_filled_with_words_and_a_distance_is_a_path(text_store):
    answers = text_store.fill("Owls hunt _ at night")
    assert answers[0].word == "mice"
    assert all(answer.word[-1].isalpha() for answer in text_store.fill("Foxes hunt mice at night _", 50))
    assert text_store.probe("night", "_", "-1")[0].word == "at"


def test_the_words_on_both_sides_decide_a_gap(store):
    store.add(
        ["We must be free."] * 60 + ["We must cut the deficit."] * 2 + ["They cut the deficit."] * 9, format="text"
    )
    store.add(["They see the sea."] * 200, "other", format="text")
    assert store.fill("We must _ the deficit.")[0].word == "cut"


def test_a_search_by_lemma_reports_text_without_lemmas(tmp_path):
    log = NoticeLog()
    with hdstore.create(tmp_path / "s.hd", 64, progress=log) as store:
        store.add(SENTENCES, format="text")
        log.messages.clear()
        assert len(store.sentences("owls", lemma=True)) == 2
        assert store.count_matches("pattern { X [lemma=owl] }") == 0
    assert ["has no lemmas" in message for message in log.messages] == [True, True]


def test_a_distance_is_no_role_of_a_tree(topic_store):
    with pytest.raises(hdstore.ArgumentError, match="no role '\\+1'"):
        topic_store.sentences(topic_store.words()[0], role="+1")


@pytest.mark.parametrize(
    "arguments", [["sentences", "owl", "--tree"], ["grep", EDGE_REQUEST], ["words", "--tag", "NN"]]
)
def test_the_command_line_gives_the_command_that_parses(text_store, cli, arguments):
    result = cli(arguments[0], text_store.path, *arguments[1:])
    assert (result.returncode, result.stdout) == (1, "")
    assert shlex.join(["hdstore", "import", str(text_store.path), "FILES", "--parse", "PIPELINE", "--replace"]) in (
        result.stderr
    )


def test_only_the_trees_of_a_mixed_store_are_drawn(mixed_path, cli):
    assert cli("sentences", mixed_path, "hawks", "--tree").stdout.count("plain text has no tree") == 5
    assert "└─" in cli("sentences", mixed_path, "voles", "--tree").stdout


def test_chinese_phrases_have_no_spaces(store):
    store.add(["我们喜欢学习中文。", "他们喜欢学习历史。"] * 3, format="text")
    assert {row.phrase for row in store.sketch("学习", window=1)} == {"喜欢学习", "学习中文", "学习历史"}
    assert store.sketch("喜欢学习").headword.frequency == 6
    assert store.fill("我们喜欢_中文。")[0].word == "学习"


def test_a_list_gives_a_vector_and_a_result_for_each_sentence(text_store):
    queries = ["Owls hunt mice.", TREE, text_store.sentences()[3]]
    matrix = text_store.encode_sentence(queries)
    assert matrix.dtype == np.float32
    assert np.array_equal(matrix, [text_store.encode_sentence(query) for query in queries])
    assert np.array_equal(text_store.encode_sentence(np.array(queries[:2])), matrix[:2])
    expected = [text_store.search_sentences(query, 2) for query in queries]
    assert text_store.search_sentences(queries, 2) == text_store.search_sentences(tuple(queries), 2) == expected
    expected = [text_store.search_sentences(vector, 2) for vector in matrix]
    assert text_store.search_sentences(matrix, 2) == text_store.search_sentences(matrix.tolist(), 2) == expected
    assert text_store.search_sentences(matrix[0].tolist(), 2) == expected[0]
    assert text_store.encode_sentence([]).shape == (0, matrix.shape[1])
    assert text_store.search_sentences([]) == []
