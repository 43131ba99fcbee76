"""Metadata filters select the same text in every query, and that is the text that a naive evaluation selects."""

import datetime
import inspect
import itertools
import operator
import random
from collections import Counter
from fractions import Fraction
from typing import NamedTuple

import pytest
from hypothesis import given
from hypothesis import strategies as st

import hdstore
from hdstore.metadata import format_condition, parse_conditions
from hdstore.parameters import list_declarations
from hdstore.store import Store
from tests.support.helpers import OWLS_TREE

RANGE_OPERATORS = {"$gt": operator.gt, "$gte": operator.ge, "$lt": operator.lt, "$lte": operator.le}
SYMBOLS = {"$in": "=", "$nin": "!=", "$gt": ">", "$gte": ">=", "$lt": "<", "$lte": "<="}
NUMBERS = [1999, 1999.0, "1999.0", "1999", 2001, "2010", 2.5, "2.50", -3, "007", 7, 1, 0]
DATES = ["1999-04-03", "2001-01-12", "2001-01-31", "2001-02-01", "2001-12-31T23:30:00", "2010-02-01"]
DATE_BOUNDS = [1999, "2001", "2001-01", "2001-02", "2001-12-31", datetime.date(2001, 1, 12), "2001-12-31T23:30:00"]
GENRES = ["river", "trade", "River", "a, b", "a"]
BOOLEANS = [True, False, "true", "False", 1]
VALUES = {
    "year": [*NUMBERS, "NA", [1999, 2010]],
    "date": [*DATES, "unknown"],
    "flag": BOOLEANS,
    "tags": [*GENRES, ["a", "b"], ["river", "trade"], []],
    "speaker": ["A", "B", "3", "12"],
}
OPERANDS = {"year": [*NUMBERS, 5], "date": DATE_BOUNDS, "flag": BOOLEANS, "tags": GENRES, "speaker": ["A", "B", 3]}
BOUNDS = {"year": NUMBERS, "date": DATE_BOUNDS, "speaker": [3, 10]}
QUERY_TREE = "1\tw0\tw0\tNOUN\t_\t_\t2\tnsubj\t_\t_\n2\teat\teat\tVERB\t_\t_\t0\troot\t_\t_\n\n"


class ModelSentence(NamedTuple):
    word: str  # no other sentence has it
    document: str
    metadata: dict


@pytest.fixture(scope="module")
def corpus(tmp_path_factory):
    """Yield a store that has had documents replaced and deleted, and its sentences."""
    rng = random.Random(0)
    words = (f"w{index}" for index in itertools.count())
    sentences_by_id = {}

    def generate_record(id):
        metadata = {key: rng.choice(values) for key, values in VALUES.items() if rng.random() < 0.7}
        if rng.random() < 0.8:
            metadata.pop("speaker", None)
        trees = []
        sentences_by_id[id] = []
        for word in itertools.islice(words, rng.randint(1, 3)):
            comments = {"speaker": rng.choice(VALUES["speaker"])} if rng.random() < 0.7 else {}
            trees.append("".join(f"# {key} = {value}\n" for key, value in comments.items()))
            trees.append(QUERY_TREE.replace("w0", word))
            sentences_by_id[id].append(ModelSentence(word, id, comments | metadata))
        return {"id": id, "trees": "".join(trees), "metadata": metadata}

    with hdstore.create(tmp_path_factory.mktemp("filters") / "store.hd", dim=64) as store:
        store.upsert_documents([generate_record(f"d{index}") for index in range(50)])
        for key in VALUES:
            store.list_documents({key: {"$nin": []}})  # later commits update these cached columns
        store.upsert_documents([generate_record(f"d{index}") for index in range(40, 70)])
        deleted_ids = [f"d{index}" for index in range(3, 70, 9)]
        store.delete_documents(deleted_ids)
        yield store, [item for id, items in sentences_by_id.items() if id not in deleted_ids for item in items]


def format_scalar(value):
    return str(value).lower() if isinstance(value, bool) else str(value)


def make_comparable(key, value, operand):
    """Return two objects that compare as `value` and `operand` should, or None if they have different types."""
    texts = [format_scalar(value), format_scalar(operand)]
    if key == "date":  # ISO dates sort as text, and are truncated to the operand's precision
        return None if value == "unknown" else [(texts[0] + "T00:00:00")[: len(texts[1])], texts[1]]
    numbers = [Fraction(text) for text in texts if text[-1].isdigit()]
    if numbers:
        return numbers if len(numbers) == 2 else None
    return [text.lower() for text in texts] if key == "flag" else texts


def meets_condition(metadata, key, operands):
    value = metadata.get(key, [])
    elements = value if isinstance(value, list) else [value]

    def compare_element(element, function, operand):
        pair = make_comparable(key, element, operand)
        return pair is not None and function(*pair)

    bounds = [(function, operands[name]) for name, function in RANGE_OPERATORS.items() if name in operands]
    results = [any(all(compare_element(item, *bound) for bound in bounds) for item in elements)] if bounds else []
    for name in operands.keys() - RANGE_OPERATORS.keys():
        if name == "$exact":
            results.append(format_scalar(operands[name]) in map(format_scalar, elements))
        else:
            alternatives = operands[name] if name in ("$in", "$nin") else [operands[name]]
            is_equal = any(compare_element(item, operator.eq, other) for item in elements for other in alternatives)
            results.append(is_equal == (name in ("$eq", "$in")))
    return all(results)


def generate_operands(rng, key):
    names = ["$eq", "$ne", "$in", "$nin", "$exact", *(RANGE_OPERATORS if key in BOUNDS else ())]
    operands = {}
    for name in rng.sample(names, rng.choice([1, 1, 1, 2])):
        if name in ("$in", "$nin"):
            operands[name] = rng.sample(OPERANDS[key], rng.randint(1, 3))
        else:
            operands[name] = rng.choice((BOUNDS if name in RANGE_OPERATORS else OPERANDS)[key])
    return operands


def select_sentences(sentences, where):
    return [item for item in sentences if all(meets_condition(item.metadata, *pair) for pair in where.items())]


def list_first_words(lines):
    return sorted(line.words[0] for line in lines)


@pytest.mark.parametrize("seed", range(120))
def test_every_query_selects_the_sentences_of_the_reference(corpus, seed):
    store, sentences = corpus
    rng = random.Random(seed)
    where = {key: generate_operands(rng, key) for key in rng.sample(list(VALUES), rng.choice([1, 1, 2]))}
    selected = select_sentences(sentences, where)
    expected = sorted(item.word for item in selected)
    others = sorted({item.word for item in sentences} - set(expected))

    assert list_first_words(store.sentences("eat", where=where)) == expected
    assert list_first_words(store.sentences("eat", where=where, outside=True)) == others
    assert sorted(store.words("w*", where=where)) == expected
    assert store.sketch("eat", where=where).headword.frequency == len(expected)
    assert list_first_words(row.sentence for row in store.find_matches("pattern { }", where=where)) == expected
    assert store.count_matches("pattern { V -[nsubj]-> N }", where=where) == len(expected)
    assert list_first_words(row.sentence for row in store.search_sentences(QUERY_TREE, 500, where)) == expected
    assert sorted(row.document for row in store.list_documents(where)) == sorted({item.document for item in selected})
    if expected and others:
        counts = {row.word: (row.focus_count, row.reference_count) for row in store.find_keywords(where)}
        assert counts == dict.fromkeys(expected, (1, 0)) | {"eat": (len(expected), len(others))}
    else:
        with pytest.raises(hdstore.ArgumentError, match="has no sentences"):
            store.find_keywords(where)


@pytest.mark.parametrize("key", VALUES)
def test_the_notation_and_requests_compare_as_filters_do(corpus, key):
    store, sentences = corpus
    for name, symbol in SYMBOLS.items():
        for operand in (BOUNDS if name in RANGE_OPERATORS else OPERANDS).get(key, ()):
            selected = select_sentences(sentences, {key: {name: operand if name in RANGE_OPERATORS else [operand]}})
            where = parse_conditions([f"{key}{symbol}{operand}"])
            assert sorted(store.words("w*", where=where)) == sorted(item.word for item in selected), where
            request = f'pattern {{ meta.{key} {symbol.replace("!=", "<>")} "{operand}" }}'
            assert store.count_matches(request) == sum(key in item.metadata for item in selected), request


@pytest.mark.parametrize("key", VALUES)
def test_a_group_has_as_many_lines_as_its_count(corpus, key):
    store, sentences = corpus
    by = f"meta.{key}"
    groups = store.group_occurrences("eat", by)
    assert sum(group.count for group in groups) == len(sentences)
    assert Counter(group.values for group in groups).most_common(1)[0][1] == 1
    assert {row.values: row.count for row in store.group_matches("pattern { }", by)} == {
        row.values: row.count for row in groups
    }
    for group in groups:
        assert len(store.sentences("eat", group={by: group.values[0]})) == group.count
        assert len(store.find_matches("pattern { }", group={by: group.values[0]})) == group.count
        assert group.tokens == 2 * group.count


def test_every_query_that_selects_sources_accepts_where():
    declarations = [item for item in list_declarations(Store) if item.endpoint]
    parameters = {item.name: inspect.signature(getattr(Store, item.name)).parameters for item in declarations}
    filtered = {name for name, names in parameters.items() if "where" in names}
    assert filtered >= {
        *("list_documents", "sketch", "compare", "sentences", "group_occurrences", "search_sentences"),
        *("find_matches", "group_matches", "find_keywords", "words", "tags", "paths", "contexts"),
    }
    assert {name for name, names in parameters.items() if "source" in names} - filtered <= {"get_document", "sources"}


@given(st.text(min_size=1) | st.text('a"=<>! .\\', min_size=1), st.text() | st.text('1"=<>! .\\\n'))
def test_a_formatted_condition_is_parsed_as_its_key_and_text(key, text):
    assert parse_conditions([format_condition(key, text)]) in ({key: [text]}, {key: [{"$exact": text}]})


@pytest.fixture
def values_store(store):
    keys = ["genre", "year", "date", "score", "size", "Author name", "meta.topic", "Land/Region", "$type"]
    rows = [
        ["river", "1999.0", "1999-04-03", "0,5", "1", "Ash", "fish", "a", "x"],
        ["river", "2001.0", "2001-01-12", "1,25", "1,5", "Birch", "fish", "a", "x"],
        ["trade", "2010.0", "2010-02-01", "10,5", "2", "Cedar", ["fish", "bread"], "b", "x"],
        ["farm", "NA", "2012-11-30", "3,75", "3", "Dale", "goats", "b", "y"],
    ]
    store.upsert_documents(
        {"id": f"d{index}", "trees": OWLS_TREE, "metadata": dict(zip(keys, row, strict=True))}
        for index, row in enumerate(rows, 1)
    )
    return store


def test_an_unknown_value_is_named_with_the_close_ones(values_store, cli, capsys):
    notice = "no text has genre=River; close values: river"
    assert not values_store.sentences("hunt", where={"genre": "River"})
    assert notice in capsys.readouterr().err
    assert values_store.find_keywords({"genre": ["River", "trade"]})
    assert notice in capsys.readouterr().err
    assert values_store.find_keywords({"genre": "farm"}, against={"genre": ["trade", "River"]})
    assert notice in capsys.readouterr().err
    for command in (["sentences", "hunt"], ["documents"], ["words"], ["keywords", "--where", "genre=trade"]):
        assert notice in cli(command[0], values_store.path, *command[1:], "--where", "genre=River").stderr


def test_a_range_names_the_values_that_are_not_numbers(values_store, capsys):
    for run_query in (
        lambda key: values_store.count_matches("pattern { }", where={key: {"$gt": 1}}),
        lambda key: values_store.count_matches(f"pattern {{ meta.{key} > 1 }}"),
    ):
        with pytest.raises(hdstore.ArgumentError, match="such as '0,5', are neither numbers nor ISO dates"):
            run_query("score")
        assert run_query("size") == 2
        assert "such as '1,5'" in capsys.readouterr().err
        assert run_query("year") == 3
        assert not capsys.readouterr().err


@pytest.mark.parametrize("where", [{"$or": [{"genre": "farm"}]}, {"year": {"$between": 1}}, {"year": {}}])
def test_an_unknown_operator_is_an_error(values_store, where):
    with pytest.raises(hdstore.ArgumentError) as caught:
        values_store.words(where=where)
    assert caught.value.code == "unknown_operator"


def test_a_key_may_start_with_a_dollar_sign(values_store):
    assert [row.document for row in values_store.list_documents({"$type": "y"})] == ["d4"]


@pytest.mark.parametrize("key", ["document", "sent_id"])
def test_an_id_is_compared_as_text(store, key):
    store.add("".join(f"# newdoc id = {id}\n# sent_id = {id}\n{QUERY_TREE}" for id in ("1.1", "1.10", "01.1")))
    assert [line.id for line in store.sentences("eat", where={key: "1.10"})] == ["1.10"]
    assert store.count_matches(f"pattern {{ meta.{key} = 1.1 }}") == 1


@pytest.mark.parametrize(
    ("request_text", "expected"),
    [
        ("pattern { meta.date > 2000 }", 3),
        ("global { date >= 2010-02 }", 2),
        ("pattern { meta.year = 1999 }", 1),
        ("pattern { } without { meta.year < 2005 }", 2),
        ('pattern { meta."Author name" = Ash|Dale }', 2),
        ("pattern { meta.meta.topic = fish }", 3),
        ("pattern { meta.topic = /br.*/ }", 1),
        ('global { "meta.topic" <> fish }', 1),
        ("pattern { meta.date = meta.year }", 3),
        ("pattern { meta.date <> meta.year }", 1),
        ("pattern { meta.size < meta.date }", 3),
    ],
)
def test_a_request_tests_typed_metadata(values_store, request_text, expected):
    assert values_store.count_matches(request_text) == expected


@pytest.mark.parametrize(
    ("by", "expected"), [("meta.Author name", [1] * 4), ('meta."Author name"', [1] * 4), ("meta.Land/Region", [2, 2])]
)
def test_a_grouping_key_may_have_any_characters(values_store, by, expected):
    assert [group.count for group in values_store.group_matches("pattern { }", by)] == expected
    assert [group.count for group in values_store.group_occurrences("hunt", by)] == expected
