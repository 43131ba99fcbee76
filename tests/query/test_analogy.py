import random
import shlex

import numpy as np
import pytest

import hdstore
from tests.support.helpers import BEES_TREE, OWLS_TREE
from tests.support.model import ReferenceModel
from tests.support.trees import format_tree, generate_trees

MANY_WORDS = [f"w{number}" for number in range(300)]


@pytest.fixture(scope="module")
def large_vocabulary_store(tmp_path_factory):
    trees = generate_trees(random.Random(3), 150, "constituency", words=MANY_WORDS)
    with hdstore.create(tmp_path_factory.mktemp("wide")) as store:
        store.add(map(format_tree, trees))
        yield store, ReferenceModel(trees)


def sample_questions(model, count):
    rng = random.Random(0)
    questions = ((*rng.choice(model.pairs)[3:5], rng.choice(model.pairs)[3]) for _ in range(count))
    return [question for question in questions if model.analogy(*question)]


@pytest.mark.parametrize("rank", ["count", "salience"])
def test_a_rank_selects_the_method_exact(store, rank):
    store.add([OWLS_TREE] + [BEES_TREE] * 3)
    answers = store.analogy("owls", "hunt", "bees", rank=rank)
    assert (answers.method, answers.rank, answers[0].word, answers[0].count) == ("exact", rank, "gather", 3)
    assert answers == store.analogy("owls", "hunt", "bees", method="exact", rank=rank)


def test_vector_estimates_are_the_formula_and_their_noise_is_calibrated(large_vocabulary_store):
    store, model = large_vocabulary_store
    errors = []
    for a, b, c in sample_questions(model, 60):
        roles = sum(
            count * model.make_symbol("tag", tag) * model.make_symbol("path", path)
            for (tag, path), count in model.count_links(a, b).items()
        )
        query = model.memory_vector(c) * roles
        expected = dict(model.analogy(a, b, c))
        answers = store.analogy(a, b, c, k=20, method="vector")
        assert answers[0].word in expected
        assert not {a, b, c} & {answer.word for answer in answers}
        for answer in answers:
            assert answer.score == query @ model.make_symbol("word", answer.word) / store.dim
            errors += [(answer.score - expected[answer.word]) / answer.noise] if answer.word in expected else []
        assert [answer.uncertain for answer in answers[:5]] == [answer.word not in expected for answer in answers[:5]]
    assert 0.6 < np.std(errors) < 1.4


def test_poster_is_the_formula_exactly(large_vocabulary_store):
    store, model = large_vocabulary_store
    symbols = {word: model.make_symbol("word", word) for word in model.frequencies}
    for a, b, c in sample_questions(model, 10):
        query = model.memory_vector(a) * symbols[b] * model.memory_vector(c)
        scores = sorted((-(query @ symbols[word]) / store.dim, word) for word in symbols.keys() - {a, b, c})
        assert [(-row.score, row.word) for row in store.analogy(a, b, c, 3, "poster")] == scores[:3]


def test_poster_noise_includes_the_contexts_that_two_words_share(store):
    store.add([f"(NP (DT the) (NN {noun}))" for noun in ("man", "woman")] * 200)
    store.add(f"(NP (NN {word}))" for word in MANY_WORDS)
    answers = store.analogy("man", "w0", "woman", len(MANY_WORDS), "poster")
    assert all(answer.uncertain for answer in answers)
    assert np.mean([answer.score**2 for answer in answers]) ** 0.5 == pytest.approx(answers[0].noise, rel=0.2)


def test_poster_marks_an_answer_to_the_mirrored_question(store):
    store.add([OWLS_TREE, BEES_TREE])
    direct, mirrored = (store.analogy(a, "hunt", c, 1, "poster")[0] for a, c in (("owls", "bees"), ("bees", "owls")))
    assert (direct.word, direct.uncertain) == ("gather", False)
    assert (mirrored.word, mirrored.score, mirrored.uncertain) == ("gather", direct.score, True)


def test_salience_prefers_a_typical_word_to_a_merely_frequent_one(store):
    def make_clause(verb, noun):
        return f"(VP (VB {verb}) (NP (NN {noun})))"

    store.add([make_clause("eat", "bread")] * 3 + [make_clause("drink", "tea")] * 4 + [make_clause("have", "tea")] * 6)
    store.add([make_clause("have", f"thing{number}") for number in range(300)])
    assert store.analogy("bread", "eat", "tea", rank="count")[0].word == "have"
    assert store.analogy("bread", "eat", "tea", rank="salience")[0].word == "drink"
    assert store.analogy("bread", "eat", "tea")[0].word == "drink"


def test_why_gives_roles_and_sentences_with_their_locations(store, tmp_path):
    path = tmp_path / "trees.mrg"
    path.write_text(f"{OWLS_TREE}\n\n{BEES_TREE}\n")
    store.import_files(path)
    result = store.analogy("owls", "hunt", "bees", method="exact", why=True)
    (link,) = result.links
    (reason,) = result[0].why
    assert (link.path, link.tag, link.role) == (reason.path, reason.tag, reason.role) == ("1100", "VBP", "1100")
    assert [(line.source, line.line, line.word, line.partner) for line in link.sentences + reason.sentences] == [
        (str(path), 1, "Owls", "hunt"),
        (str(path), 3, "Bees", "gather"),
    ]


@pytest.mark.parametrize("method", ["vector", "exact"])
def test_no_link_gives_a_command_that_runs(method, topic_store, cli):
    with pytest.raises(hdstore.NoLinkError):
        topic_store.analogy("dog", "garage", "judge", method=method)
    message = cli("analogy", topic_store.path, "dog", "garage", "judge", "--method", method).stderr
    assert cli(*shlex.split(message.partition(": hdstore ")[2])).returncode == 0


def test_an_unknown_word_has_close_spellings(store):
    store.add([OWLS_TREE, BEES_TREE])
    with pytest.raises(hdstore.UnknownWordError, match="pollen") as caught:
        store.analogy("owls", "hunt", "polen")
    assert caught.value.suggestions == ["pollen"]


@pytest.mark.parametrize(
    "options", [{"k": 0}, {"k": None}, {"method": "x"}, {"rank": "x"}, {"method": "vector", "rank": "salience"}]
)
def test_bad_arguments(options, store):
    store.add([OWLS_TREE, BEES_TREE])
    with pytest.raises(hdstore.ArgumentError):
        store.analogy("owls", "hunt", "bees", **options)
