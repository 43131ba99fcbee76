"""Every query agrees on what a word is: each count equals its lines, and a spelling stands for one lexeme."""

import random
from collections import Counter

import pandas
import pytest

import hdstore
from hdstore.corpus.relations import get_universal_tag
from tests.support.trees import Row, format_tree

# (form, lemma, UPOS, Penn tag, weight). Several lemmas are also forms of others, and one is a lemmatizer's error.
TYPES = [
    ("say", "say", "VERB", "VB", 4),
    ("said", "say", "VERB", "VBD", 12),
    ("said", "said", "VERB", "VB", 1),
    ("find", "find", "VERB", "VB", 3),
    ("found", "find", "VERB", "VBD", 8),
    ("found", "found", "VERB", "VB", 1),
    ("founded", "found", "VERB", "VBD", 3),
    ("think", "think", "VERB", "VB", 3),
    ("thought", "think", "VERB", "VBD", 9),
    ("thought", "thought", "NOUN", "NN", 3),
    ("thoughts", "thought", "NOUN", "NNS", 2),
    ("work", "work", "VERB", "VB", 4),
    ("Work", "work", "NOUN", "NN", 8),
    ("works", "work", "NOUN", "NNS", 2),
    ("n't", "not", "PART", "RB", 3),
    ("n’t", "not", "PART", "RB", 3),
    ("in", "in", "ADP", "IN", 5),
    ("it", "it", "PRON", "PRP", 4),
    (",", ",", "PUNCT", ",", 3),
]
SPELLINGS = ["say", "said", "found", "founded", "thought", "work", "works", "n’t"]
LABELS = {
    "ud": "nsubj obj obl case advmod conj punct",
    "spacy": "nsubj dobj prep pobj advmod conj punct",
    "unknown": "R1 R2",
}
ALL_ROWS = {"k": None, "roles": None, "min_count": 1}
SUBCORPORA = [None, {"genre": "b"}]


def choose_type(rng):
    return rng.choices(TYPES, [item[-1] for item in TYPES])[0]


def generate_rows(rng, scheme):
    size = rng.randint(2, 8)
    order = rng.sample(range(1, size + 1), size)
    heads = {token: rng.choice(order[:index]) if index else 0 for index, token in enumerate(order)}
    rows = []
    for token in range(1, size + 1):
        form, lemma, upos, penn_tag, _ = choose_type(rng)
        tag = f"t{penn_tag}" if scheme == "unknown" else upos
        rows.append(Row(form, lemma, tag, "_", heads[token], rng.choice(LABELS[scheme].split())))
    return rows


def generate_phrase(rng, depth=0):
    if depth > 2 or (depth and rng.random() < 0.4):
        form, _, _, penn_tag, _ = choose_type(rng)
        return penn_tag, form
    label = rng.choice(["NP", "NP-SBJ", "VP", "PP"]) if depth else "S"
    return label, [generate_phrase(rng, depth + 1) for _ in range(rng.randint(1, 3))]


def generate_linear_sentence(rng):
    rows = []
    for _ in range(rng.randint(2, 10)):
        form, lemma, upos, *_ = choose_type(rng)
        xpos = "_" if form.lower() == lemma else "INFLECTED"
        rows.append(f"{form}\t{lemma}\t{upos if upos == 'PUNCT' else '_'}\t{xpos}\t_\t0")
    return hdstore.Sentence("\n".join(rows).encode(), "linear")


def generate_sentence(rng, scheme):
    if scheme == "linear":
        return generate_linear_sentence(rng)
    return format_tree(generate_phrase(rng) if scheme == "brackets" else generate_rows(rng, scheme))


@pytest.fixture(
    scope="module",
    params=[*LABELS, "brackets", "ud with the setting lemmas", "linear", "linear with the setting lemmas"],
)
def random_store(request, tmp_path_factory):
    rng = random.Random(21)
    scheme = request.param.split()[0]
    with hdstore.create(tmp_path_factory.mktemp("words") / "s.hd", 64, lemmas="lemmas" in request.param) as store:
        for genre in ("a", "removed", "b"):
            store.add([generate_sentence(rng, scheme) for _ in range(80)], genre, metadata={"genre": genre})
        store.remove("removed")
        yield store


@pytest.fixture(scope="module")
def mixed_store(tmp_path_factory):
    rng = random.Random(22)
    with hdstore.create(tmp_path_factory.mktemp("mixed") / "s.hd", 64) as store:
        for genre, scheme in (("a", "ud"), ("b", "linear"), ("b", "ud"), ("c", "linear")):
            sentences = [generate_sentence(rng, scheme) for _ in range(60)]
            store.add(sentences, genre + scheme, metadata={"genre": genre}, mix=True)
        yield store


def count_lines(store, word, **options):
    return store.sentences(word, limit=1, **options).total


def count_headword_lines(store, headword, **options):
    selector = {"tag": headword.tag, "exact": headword.exact, "lemma": headword.exact}
    return count_lines(store, headword.word, **selector, **options)


@pytest.mark.parametrize("lemma", [False, True])
def test_word_lists_and_keywords_count_their_lines(random_store, lemma):
    options = {"exact": True, "lemma": lemma or random_store.settings.lemmas}
    for tag in (None, random_store.tags()[0].tag, get_universal_tag(random_store.tags()[1].tag)):
        for where in SUBCORPORA:
            rows = random_store.words(lemma=lemma, tag=tag, where=where, counts=True)
            assert rows and dict(rows) == {
                word: count_lines(random_store, word, tag=tag, where=where, **options) for word, _ in rows
            }
        for row in random_store.find_keywords({"genre": "b"}, lemma=lemma, tag=tag):
            for outside, count in ((False, row.focus_count), (True, row.reference_count)):
                subcorpus = {"where": {"genre": "b"}, "outside": outside}
                assert count_lines(random_store, row.word, tag=tag, **subcorpus, **options) == count


@pytest.mark.parametrize("where", SUBCORPORA)
@pytest.mark.parametrize(("paths", "window"), [(False, None), (True, None), (False, 1), (False, 5)])
def test_sketches_count_their_lines(random_store, where, paths, window):
    for spelling in ("said", "founded", "thought", "n’t"):
        sketch = random_store.sketch(spelling, where=where, paths=paths, window=window, **ALL_ROWS)
        assert sketch
        for row in sketch[:: 1 + len(sketch) // 25]:
            pair = {"role": row.role, "partner": row.word, "partner_tag": row.tag}
            assert count_headword_lines(random_store, sketch.headword, where=where, **pair) == row.count
        for form, count in () if paths else sketch.headword.forms:
            assert count_headword_lines(random_store, sketch.headword, where=where, form=form) == count
        for lemma, tag, count in sketch.headword.alternatives:
            assert count_lines(random_store, lemma, lemma=True, exact=True, tag=tag, where=where) == count
            assert random_store.sketch(lemma, tag=tag, exact=True, where=where).headword.frequency == count


def check_window_sketch(store, word, **options):
    sketch = store.sketch(word, **options, **ALL_ROWS)
    where = options.get("where")
    assert [table.role.split()[0] for table in sketch.tables] == ["left", "right"]
    assert count_headword_lines(store, sketch.headword, role="headword", where=where) == sketch.headword.frequency
    for table in sketch.tables:
        assert count_headword_lines(store, sketch.headword, role=table.role, where=where) == table.total
        for row in table.rows[:3]:
            pair = {"role": row.role, "partner": row.word, "where": where}
            assert count_headword_lines(store, sketch.headword, **pair) == row.count
    return sketch


def test_windows_of_multiword_headwords_count_their_lines(random_store):
    check_window_sketch(random_store, "said", partner="work", window=4)
    check_window_sketch(random_store, "work said", window=4)


def test_windows_equal_a_count_over_the_sentences(random_store):
    sketch = random_store.sketch("work", window=2, **ALL_ROWS)
    expected = Counter()
    for line in random_store.sentences("work", role="headword"):
        for position, word in enumerate(line.words):
            if 0 < abs(position - line.position) <= 2 and word != ",":
                expected["left 2" if position < line.position else "right 2"] += 1
    assert {table.role: table.total for table in sketch.tables} == expected


@pytest.mark.parametrize("where", SUBCORPORA)
def test_a_sketch_of_a_mixed_store_covers_both_schemes(mixed_store, where):
    for word in ("work", "said", "thought"):
        headword = check_window_sketch(mixed_store, word, where=where).headword
        assert headword.frequency == count_lines(mixed_store, headword.lemma, lemma=True, exact=True, where=where)
        for lemma, tag, count in headword.alternatives:
            assert mixed_store.sketch(lemma, tag=tag, exact=True, where=where).headword.frequency == count
    check_window_sketch(mixed_store, "work said", where=where)
    check_window_sketch(mixed_store, "said", partner="work", where=where)
    for options in ({"tag": "VERB"}, {"role": "object"}):
        sketch = mixed_store.sketch("said", where=where, **options, **ALL_ROWS)
        assert "object" in {table.role for table in sketch.tables}
        for row in sketch[:10]:
            pair = {"role": row.role, "partner": row.word, "where": where}
            assert count_headword_lines(mixed_store, sketch.headword, **pair) == row.count


@pytest.mark.parametrize("window", [None, 2])
def test_comparisons_count_their_lines(random_store, window):
    for a, b, where in (("said", "founded", None), ("thought", None, {"genre": "b"})):
        comparison = random_store.compare(a, b, where=where, window=window, **ALL_ROWS)
        assert comparison
        for row in comparison[:: 1 + len(comparison) // 25]:
            pair = {"role": row.role, "partner": row.word, "where": where}
            assert not row.count_a or count_headword_lines(random_store, comparison.a, **pair) == row.count_a
            pair["outside"] = bool(where)
            assert not row.count_b or count_headword_lines(random_store, comparison.b, **pair) == row.count_b


def test_groups_count_their_lines(random_store):
    for spelling in SPELLINGS:
        groups = random_store.group_occurrences(spelling, ["form", "meta.genre"], lemma=True)
        assert sum(group.count for group in groups) == count_lines(random_store, spelling, lemma=True)
        for (form, genre), count, *_ in groups:
            assert count_lines(random_store, spelling, lemma=True, group={"form": form, "meta.genre": genre}) == count


def test_every_query_takes_the_lexeme_that_has_most_tokens_of_the_spelling(random_store):
    lemmas = {form.lower(): lemma for form, lemma, *_ in TYPES if form not in ("said", "found", "thought")}
    tokens = []
    for sentence in random_store.sentences():
        for form, lemma, tag in zip(sentence.words, sentence.lemmas, sentence.tags, strict=True):
            form = form.lower().replace("’", "'")
            past_lemma = {"said": "say", "found": "find", "thought": "think", "founded": "found"}.get(form)
            inferred = past_lemma if tag == "VBD" else lemmas[form] if tag == "NNS" else form
            is_untagged = tag.startswith("t") or sentence.scheme == "linear"
            tokens.append((form, lemma or inferred, None if is_untagged else get_universal_tag(tag)))
    for spelling in SPELLINGS:
        key = spelling.replace("’", "'")
        (((lemma, tag), _),) = Counter(token[1:] for token in tokens if key in token[:2]).most_common(1)
        lexeme_results = [
            random_store.sketch(spelling),
            random_store.sentences(spelling, role="headword"),
            random_store.similar(spelling),
        ]
        assert {rows.choices[0][1:3] for rows in lexeme_results} == {(lemma, tag)}
        lemma_results = [
            random_store.sentences(spelling, lemma=True),
            random_store.sentences(spelling, lemma=True, partner="in"),
            random_store.group_occurrences(spelling, "form", lemma=True),
            random_store.contexts(spelling, lemma=True),
            random_store.compare(spelling, "it"),
        ]
        assert {rows.choices[0].lemma for rows in lemma_results} == {lemma}
        assert lexeme_results[1].total == sum(token[1:] == (lemma, tag) for token in tokens)
        assert lemma_results[0].total == sum(token[1] == lemma for token in tokens)


def format_rows(*rows):
    """A row is "form lemma tag head label", or "range form" for a multiword token."""
    lines = []
    word_count = 0
    for fields in map(str.split, rows):
        if len(fields) == 2:
            lines.append("\t".join(fields + ["_"] * 8))
        else:
            word_count += 1
            lines.append("\t".join([str(word_count), *fields[:3], "_", "_", *fields[3:], "_", "_"]))
    return "\n".join(lines) + "\n\n"


def test_the_readings_of_the_typed_spelling_come_first(store):
    store.add([format_rows("thought think VERB 0 root")] * 9 + [format_rows("thought thought NOUN 0 root")] * 2)
    store.add([format_rows("think think NOUN 0 root")] * 3)
    assert store.sketch("thought").headword.alternatives == [("thought", "NOUN", 2), ("think", "NOUN", 3)]
    assert store.sentences("thought", lemma=True).choices == [("thought", "think", None, [("thought", "NOUN", 2)])]
    assert len(store.sentences("thought", lemma=True, tag="NOUN")) == 2


def test_exact_with_a_role_keeps_one_form(store):
    store.add([format_rows("Ann Ann PROPN 2 nsubj", f"{form} go VERB 0 root") for form in ("went", "goes", "went")])
    assert len(store.sentences("went", role="subject")) == 3
    assert [line.word for line in store.sentences("went", exact=True, role="subject")] == ["went", "went"]


@pytest.mark.parametrize("multiword", [["2-3 didn't"], []])
def test_a_contraction_is_a_headword_of_its_parts(store, multiword):
    store.add(format_rows("Ann Ann PROPN 2 nsubj", *multiword, "did do VERB 0 root", "n't not PART 2 advmod"))
    sketch = store.sketch("didn't")
    assert (sketch.headword.lemma, sketch.headword.tag, sketch.headword.frequency) == ("do not", "VERB", 1)
    assert [(row.role, row.word) for row in sketch] == [("subject", "ann")]
    assert len(store.sentences("didn't", role="subject", partner="ann")) == len(store.sentences("didn't")) == 1


def test_a_multiword_token_stands_for_its_head(store):
    store.add(format_rows("1-2 הבית", "ה ה DET 2 det", "בית בית NOUN 0 root"))
    assert store.contexts("הבית", lemma=True).choices[0].lemma == "בית"


@pytest.mark.parametrize(
    ("method", "arguments"),
    [
        *((name, []) for name in ("words", "tags", "paths", "sources", "list_documents", "sentences")),
        ("contexts", ["work"]),
        ("sentences", ["work"]),
        ("group_occurrences", ["*", "form"]),
        ("find_keywords", [{"genre": "a"}]),
        ("find_matches", ["pattern { X [] }"]),
        ("group_matches", ["pattern { X [] }", "X.form"]),
    ],
)
def test_every_listing_takes_limit_and_offset(random_store, method, arguments):
    rows = getattr(random_store, method)(*arguments)
    assert len(rows) > 1
    for offset, limit in ((1, 2), (0, 1), (len(rows) - 1, 5), (len(rows), 1), (1, None)):
        page = getattr(random_store, method)(*arguments, limit=limit, offset=offset)
        assert (list(page), page.total) == (list(rows)[offset:][:limit], len(rows))


def test_a_word_list_converts_to_a_data_frame_with_its_rates(topic_store):
    rows = topic_store.words(counts=True)
    assert pandas.DataFrame(rows).to_dict("records") == rows.records()
    assert list(rows.records()[0]) == ["word", "count", "per_million"]


def test_a_list_of_numbers_is_a_sentence_vector(topic_store):
    vector = topic_store.encode_sentence(topic_store.sentences()[0])
    assert topic_store.search_sentences(vector.tolist(), 3) == topic_store.search_sentences(vector, 3)


@pytest.mark.parametrize("seed", range(3))
def test_inferred_lemmas_do_not_depend_on_the_order_of_commits(store, seed):
    pairs = "NN box,NNS boxes,NN leaf,NNS leaves,VB leave,VBZ leaves,VB hop,VB hope,VBD hoped,VBD went,VB go,NNS owls"
    trees = [f"(S ({pair}))" for pair in pairs.split(",")]
    random.Random(seed).shuffle(trees)
    for tree in trees:
        store.add(tree, tree)
        counts = dict(store.words(lemma=True, counts=True))
    assert counts == {"box": 2, "leaf": 2, "leave": 2, "hop": 1, "hope": 2, "go": 2, "owls": 1}
    store.remove("(S (VB hope))")
    assert dict(store.words("hop*", lemma=True, counts=True)) == {"hop": 2}
