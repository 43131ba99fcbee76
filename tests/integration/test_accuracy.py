"""Floors on accuracy, a little under the measured figures. They need the real corpora and the published test sets."""

import random
from statistics import mean

import pytest
from gensim.test.utils import datapath

import hdstore
from benchmarks.analogy_marks import check_top_answers, count_poster_marks, score_marks
from benchmarks.analogy_questions import (
    generate_negative_questions,
    list_vocabulary,
    load_everyday_questions,
    load_groups,
    sample_questions,
    select_covered,
)
from benchmarks.retrieval_queries import load_queries, search_store

pytestmark = pytest.mark.xdist_group("accuracy")

QUESTIONS_PER_GROUP = 150


@pytest.fixture(scope="module")
def gum_store(corpora, tmp_path_factory):
    with hdstore.create(tmp_path_factory.mktemp("accuracy") / "gum-ud.hd", 64) as store:
        store.import_files(corpora / "gum-ud.tar.xz")
        store.reindex()
        yield store


@pytest.fixture(scope="module")
def question_groups(gum_store, corpora):
    groups = load_groups(corpora.parent / "test-sets", list_vocabulary(gum_store))
    return {name: sample_questions(questions, QUESTIONS_PER_GROUP) for name, questions in groups.items()}


def measure_accuracy(store, questions, method):
    return mean(store.analogy(*question[:3], 1, method)[0].word in question.answers for question in questions)


@pytest.mark.parametrize(
    ("group", "method", "floor"),
    [
        ("Inflection", "auto", 0.96),
        ("Derivation", "auto", 0.95),
        ("Encyclopedic", "auto", 0.3),
        ("Lexicographic", "auto", 0.08),
        ("Google semantic", "auto", 0.6),
        ("Google syntactic", "auto", 0.93),
        ("Relational", "auto", 0.3),
        ("Inflection", "offset", 0.85),
        ("Derivation", "offset", 0.08),
    ],
)
def test_analogy_accuracy(group, method, floor, gum_store, question_groups):
    assert measure_accuracy(gum_store, question_groups[group], method) >= floor


def test_negative_questions_get_no_unmarked_answer(gum_store):
    for questions in generate_negative_questions(gum_store, 80, for_fitting=False).values():
        assert mean(is_unmarked for _, is_unmarked in check_top_answers(gum_store, questions)) <= 0.05


def test_unmarked_answers_to_everyday_questions_are_right(gum_store):
    questions = [row for rows in load_everyday_questions().values() for row in rows]
    scores = score_marks(check_top_answers(gum_store, select_covered(questions, list_vocabulary(gum_store))))
    assert scores.precision >= 0.82 and scores.recall >= 0.64


def test_unmarked_poster_answers_have_a_count(corpora, tmp_path):
    with hdstore.create(tmp_path / "bnc.hd", 100_000) as store:
        store.import_files(corpora / "bnc1000", skip_bad=True)
        unmarked_count, false_count = count_poster_marks(store, 100, exponent=0)
    assert unmarked_count > 0 and false_count <= 0.02 * unmarked_count


def test_word_similarity_correlates_with_ratings(gum_store):
    assert gum_store.evaluate(datapath("wordsim353.tsv"))[0].score >= 0.3


def test_similar_lists_the_members_of_a_category(gum_store):
    categories = [
        "mother father brother sister son daughter wife husband parent child",
        "day week month year hour minute decade century",
        "say tell ask explain argue suggest claim",
        "large small big huge little tiny",
        "city town village country region area island",
    ]
    shares = [
        len({row.word for row in gum_store.similar(word)} & set(words)) / (len(words) - 1)
        for words in map(str.split, categories)
        for word in words
    ]
    assert mean(shares) >= 0.46


def test_sentence_search_finds_a_sentence_from_a_third_of_its_words(gum_store):
    rng = random.Random(0)
    hits = []
    for sentence in rng.sample([row for row in gum_store.sentences() if len(row) >= 15], 150):
        indexes = sorted(rng.sample(range(len(sentence)), len(sentence) // 3))
        rows = (
            f"{number}\t{sentence.words[index]}\t_\t{sentence.tags[index]}\t_\t_\t{int(number > 1)}\tdep\t_\t_\n"
            for number, index in enumerate(indexes, 1)
        )
        hits.append(gum_store.search_sentences("".join(rows), 1)[0].sentence.words == sentence.words)
    assert mean(hits) >= 0.77


def test_sentence_neighbors_share_a_document(gum_store):
    sentences = random.Random(0).sample([row for row in gum_store.sentences() if len(row) >= 15], 150)
    shares = [
        mean(match.sentence.source == sentence.source for match in gum_store.search_sentences(sentence, 6)[1:])
        for sentence in sentences
    ]
    assert mean(shares) >= 0.36


def test_sentence_search_stays_on_the_topic_of_a_query(gum_store):
    queries = load_queries("test", [sentence.words for sentence in gum_store.sentences()])
    rankings = search_store(gum_store, [query.text for query in queries])
    assert len(queries) >= 40
    assert mean(query.compute_precision(rows) for query, rows in zip(queries, rankings, strict=True)) >= 0.5


def test_a_turkish_lemma_that_is_rare_as_a_form_has_neighbors(corpora, tmp_path):
    with hdstore.create(tmp_path / "tr.hd", 64) as store:
        store.import_files(corpora / "ud" / "tr_imst-ud-dev.conllu.xz")
        answers = store.similar("git")
        assert answers.choices[0][1:3] == ("git", "VERB")
        assert [row.tag for row in answers] == ["VERB"] * 10


def test_plain_text_answers_analogies(gum_store, question_groups, tmp_path):
    with hdstore.create(tmp_path / "text.hd", 64, language="en") as store:
        store.add([sentence.text for sentence in gum_store.sentences()], format="text")
        vocabulary = list_vocabulary(store)
        groups = [select_covered(questions, vocabulary) for questions in question_groups.values()]
        assert mean(measure_accuracy(store, questions, "auto") for questions in groups) >= 0.49
