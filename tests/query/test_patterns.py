"""Grew requests: constructs, errors, limits, grouping, and the commands."""

import copy
import csv
import io
import json
import pickle
import random
import re
import tracemalloc
from collections import Counter

import pandas
import pytest

import hdstore
from hdstore.cli.render.concordance import format_concordance
from hdstore.corpus.relations import get_universal_tag
from tests.support.helpers import DATA_DIRECTORY, OWLS_TREE
from tests.support.trees import format_tree, generate_dependency_tree

TINY_PATH = DATA_DIRECTORY / "query-cases" / "tiny.conllu"
EXPLOSIVE_REQUEST = "pattern { A []; B []; C []; D []; E []; F [] }"
ANNOTATED_CONLLU = """\
1-2	du	_	_	_	_	_	_	_	_
1	de	de	ADP	_	_	3	case	_	Case=Gen|Duration=120
2	le	le	DET	_	Number[psor]=Plur	4	det	_	wordform=Le|Duration=80
3	"	"	PUNCT	_	Case=Dat	0	root	_	_
4	x	x	NOUN	_	_	3	comp:obj@lvc	_	Gloss=Case=Dat

"""


@pytest.fixture
def tiny_store(store):
    store.import_files(TINY_PATH)
    return store


@pytest.fixture
def long_store(store):
    store.add("(S " + f"(NN {'a' * 60})" * 30 + ")")
    return store


@pytest.mark.parametrize(
    ("clauses", "count"),
    [
        ("X [Number__psor=Plur]", 1),
        ("X [Case=Gen]", 0),
        ("X [__MISC__Case=Gen]", 1),
        ("X [__MISC__Case=Dat]", 0),
        ('X [textform="du"]; Y [textform="_"]; X < Y', 1),
        ("X []; X.wordform <> X.form", 1),
        (r'X [form="\""]', 1),
        ("X [Duration]; X.Duration > 100", 1),
        ("X []; Y []; X.Duration < Y.Duration", 1),
        ("X -[1=comp, 2=*, deep=lvc]-> Y", 1),
        ("X -[comp:obj@lvc]-> Y", 1),
        ("e: X -> Y; e.length = 2", 2),
        ("X [Duration=120.0]", 1),
        ("X [__out__=2, upos]", 1),
        ("X []; X.__out__ = 1", 2),
        ("X []; X.__id__ < 3", 3),
        ("X [upos]; proj_size(X) >= 2", 2),
        ("e: X -[case]-> Y; f: A$ -[case]-> B$; e << f", 0),
        ('X [form=re"*\\|x"]', 1),
        ('X [form="E:x"]', 0),
        ("e: X -> Y; e.delta < 0; e.label = case", 1),
        ("e: X -[case]-> Y; f: A -> B; e >< f", 1),
        ("e: X -[case]-> Y; f: A -[root]-> X; e << f", 1),
        ("e: X -[case]-> Y; f: X -> B; e <> f", 1),
        ("e: X -[case]-> Y; Z [upos]; Z << e", 1),
        ("X -> Y; X -> Z; Y.__id__ < Z.__id__", 1),
        ("X [upos=ADP] % no semicolon\n Y [upos=DET]", 1),
        (r'X [form=re"\(d\|l\)e"]', 2),
        (r'X [form=re"(d)e"]', 0),
        (r'X [form=re"[]d\]e"]', 1),
        ("X [form=/dx?e/]", 1),
    ],
)
def test_construct_has_expected_count(store, clauses, count):
    store.add(ANNOTATED_CONLLU)
    assert store.count_matches(f"pattern {{ {clauses} }}") == count


def test_constituency_tree_is_queried_through_derived_relations(store):
    store.add(OWLS_TREE)
    store.add(TINY_PATH.read_text("utf-8"), "tiny", mix=True)
    matches = store.find_matches("pattern { V [upos=VERB, xpos=VBP|VBZ]; V -[nsubj]-> S; V -[obj]-> O }")
    assert [list(match.forms.values()) for match in matches] == [["hunt", "Owls", "mice"], ["sees", "Émile", "what"]]


@pytest.mark.parametrize(
    ("text", "code", "line", "column", "message"),
    [
        ("pattern { X [upos=VERB }", "request_syntax", 1, 24, "expected ',' or ']'"),
        ("pattern {\n  X [];\n  X ? Y }", "request_syntax", 3, 5, "unexpected '?'"),
        ("pattern { X []", "request_syntax", 1, 15, "end of the text"),
        ("", "request_syntax", 1, 1, "'pattern'"),
        ('pattern { X [form="a] }', "request_syntax", 1, 19, "closing quote"),
        ("pattern { X [] Y [] }", "request_syntax", 1, 16, "';'"),
        ("pattern { X [form=/(/] }", "request_syntax", 1, 19, "invalid regular expression"),
        ("pattern { X []; Y.lemma = a }", "request_syntax", 1, 17, "Y is not a declared node"),
        ("pattern { X [] } with { Y [] } without { Y.upos }", "request_syntax", 1, 42, "Y is not a declared"),
        ("pattern { X []; X.lemma = words.verb }", "request_syntax", 1, 17, "lexicons"),
        ("pattern { X [] } commands { del_node X }", "request_unsupported", 1, 18, "commands"),
        ("pattern { X -[E:nsubj]-> Y }", "request_unsupported", 1, 15, "enhanced dependencies"),
        ('pattern { X -["E:nsubj"]-> Y }', "request_unsupported", 1, 11, "enhanced dependencies"),
        ('pattern { X -[re"E:.*"]-> Y }', "request_unsupported", 1, 11, "enhanced dependencies"),
        ("pattern { X -[/(obj|E:obj)/]-> Y }", "request_unsupported", 1, 11, "enhanced dependencies"),
        ('pattern { e: X -> Y; e.label = "E:obj" }', "request_unsupported", 1, 22, "enhanced dependencies"),
        ("pattern { X -[enhanced=yes]-> Y }", "request_unsupported", 1, 11, "enhanced dependencies"),
        ("pattern { X [form=/(?R)/] }", "request_unsupported", 1, 19, "recursive"),
        ("global { is_planar }", "request_unsupported", 1, 10, "is_planar"),
        ("pattern { X [form=/((a{999}){999}){999}/] }", "request_limit", 1, 19, "repeat counts"),
        ("pattern {\n" + "".join(f"N{index} []\n" for index in range(40)) + "}", "request_limit", 34, 1, "32 nodes"),
        ("pattern {\n" + "X []\n" * 300 + "}", "request_limit", 258, 1, "256 clauses"),
    ],
)
def test_error_names_its_cause_and_column(tiny_store, text, code, line, column, message):
    with pytest.raises(hdstore.ArgumentError) as caught:
        tiny_store.count_matches(text)
    assert (caught.value.code, caught.value.values["line"], caught.value.values["column"]) == (code, line, column)
    assert message in caught.value.message


def test_mutated_request_gives_a_count_or_an_argument_error(tiny_store):
    rng = random.Random(0)
    lines = (TINY_PATH.parent / "requests.tsv").read_text("utf-8").splitlines()[1:]
    requests = [re.findall(r"\w+|[-<>]+|\W", line.split("\t")[1]) for line in lines]
    pieces = [*sorted({piece for request in requests for piece in request}), "\n", "\0", "\udcff", "9" * 30]
    outcomes = Counter()
    for _ in range(500):
        request = list(rng.choice(requests))
        request[rng.randrange(len(request))] = rng.choice(pieces)
        try:
            outcomes[type(tiny_store.count_matches("".join(request)))] += 1
        except hdstore.ArgumentError:
            outcomes["error"] += 1
    assert outcomes[int] > 20 and outcomes["error"] > 20


@pytest.mark.parametrize(
    "options",
    [{"request": None}, {"request": " " * 30_000}, {"timeout": "1"}, {"offset": -1}, {"sort": "up"}, {"group": ["X"]}],
)
def test_invalid_argument_is_refused(tiny_store, options):
    with pytest.raises(hdstore.ArgumentError):
        tiny_store.find_matches(**{"request": "pattern { X [] }"} | options)


@pytest.mark.parametrize(
    ("clause", "suggestion"),
    [
        ("X [Tens=Past]", "Tense"),
        ("X [upos=verb]", "VERB"),
        ("X -[nsbuj]-> Y", "nsubj"),
        ("X [SpaceAftr]", "SpaceAfter"),
    ],
)
def test_unknown_name_gives_no_match_and_a_notice(tiny_store, capsys, clause, suggestion):
    assert tiny_store.count_matches(f"pattern {{ {clause} }}") == 0
    assert f"close spellings: {suggestion}" in capsys.readouterr().err


@pytest.mark.parametrize(
    ("value", "count", "has_notice"),
    [
        (r're"\w+s"', 0, True),
        ('re"owls|mice"', 0, True),
        ('re"(.*"', 1, False),
        ('re"z.*"', 0, False),
        (r"/\w+s/", 1, False),
    ],
)
def test_python_operators_in_an_ocaml_expression_give_a_notice(store, capsys, value, count, has_notice):
    store.add("1\towls\t_\tNOUN\t_\t_\t0\troot\t_\t_\n2\t(\t_\tPUNCT\t_\t_\t1\tpunct\t_\t_\n")
    assert store.count_matches(f"pattern {{ X [form={value}] }}") == count
    assert ("/.../" in capsys.readouterr().err) == has_notice


@pytest.mark.parametrize(
    ("clauses", "can_differ"),
    [
        *(
            (text, True)
            for text in ("X -> Y", "X -[1=nsubj]-> Y", "X -[^root]-> *", 'X -[re".*subj"]-> Y', "X [__out__=1]")
        ),
        *(
            (text, False)
            for text in ("X [upos]", "X -[nsubj]-> Y", "X -[1=nsubj, !enhanced]-> Y", 'X -[re"nsubj.*"]-> Y')
        ),
        ("e: X -> Y; e.label = nsubj", False),
    ],
)
def test_enhanced_dependencies_give_a_notice_where_grew_would_match_them(store, capsys, clauses, can_differ):
    text = "1\towls\t_\tNOUN\t_\t_\t2\tnsubj\t{}\t_\n2\t{}\t_\tVERB\t_\t_\t0\troot\t_\t_\n"
    store.add(text.format("_", "hunt"), "basic")
    store.add(text.format("2:nsubj", "sleep"), "enhanced")
    for source, has_notice in ((None, can_differ), ("basic", False)):
        assert store.count_matches(f"pattern {{ {clauses} }}", source=source)
        assert ("enhanced dependencies" in capsys.readouterr().err) == has_notice


def test_tree_measures_equal_a_count_over_the_sentences(store):
    rng = random.Random(3)
    store.add([format_tree(generate_dependency_tree(rng, rng.randint(1, 20))) for _ in range(60)])
    expected = Counter()
    for sentence in store.sentences():
        heads = [None, *sentence.heads]
        tags = ["PUNCT", *map(get_universal_tag, sentence.tags)]  # the anchor is no word
        sizes = Counter()
        for token, tag in enumerate(tags):
            while token is not None and tag != "PUNCT":
                sizes[token] += 1
                token = heads[token]
        expected.update((str(node), str(heads.count(node)), str(sizes[node])) for node in range(len(heads)))
    groups = store.group_matches("pattern { X [] }", ["X.__id__", "X.__out__", "proj_size(X)"])
    assert {group.values: group.count for group in groups} == expected


@pytest.mark.parametrize(
    ("text", "timeout", "code"),
    [(EXPLOSIVE_REQUEST, 0.5, "query_timeout"), ("pattern { X [form=/(a|aa)+[bc]/] }", None, "request_limit")],
)
def test_explosive_request_stops_in_bounded_memory(long_store, text, timeout, code):
    tracemalloc.start()
    try:
        with pytest.raises(hdstore.HdstoreError) as caught:
            long_store.count_matches(text, timeout=timeout)
        assert tracemalloc.get_traced_memory()[1] < 10**8
    finally:
        tracemalloc.stop()
    assert caught.value.code == code


def test_matches_beyond_the_memory_budget_are_refused(long_store):
    with hdstore.open(long_store.path, memory="800MB") as store, pytest.raises(hdstore.HdstoreError) as caught:
        store.find_matches(EXPLOSIVE_REQUEST)
    assert caught.value.code == "result_too_large"


def test_filter_stops_at_its_first_extension(long_store):
    assert long_store.count_matches("pattern { X [upos] } with { A []; B []; C []; D []; E []; F [] }") == 30


@pytest.mark.parametrize(
    ("key", "expected"),
    [
        ("e.label", {"amod": 2, "det": 1, "nsubj:pass": 1, "aux:pass": 1, "nsubj": 1, "obj": 1}),
        ("e.2", {"pass": 2, "__undefined__": 5}),
        ("e.length", {"1": 4, "2": 2, "3": 1}),
        ("X#Y", {"Y << X": 6, "X << Y": 1}),
        ("Y.Tense/Number", {"Past": 1, "Sing": 2, "__undefined__": 4}),
        ("Y -> X", {"__none__": 7}),
        ("Y <-> X", {"-amod": 2, "-det": 1, "-nsubj:pass": 1, "-aux:pass": 1, "-nsubj": 1, "-obj": 1}),
        ("{ X -[obj]-> O }", {"Yes": 1, "No": 6}),
        ("meta.source", {str(TINY_PATH): 7}),
    ],
)
def test_each_group_has_its_count_and_leads_to_its_matches(tiny_store, key, expected):
    request = "pattern { e: X -> Y; X [upos] }"
    assert {row.values[0]: row.count for row in tiny_store.group_matches(request, [key])} == expected
    assert {
        value: tiny_store.find_matches(request, limit=1, group={key: value}).total for value in expected
    } == expected


def test_rate_is_relative_to_the_groups_own_subcorpus(tiny_store):
    request = "pattern { X [upos=ADJ] }"
    assert tiny_store.group_matches(request, "meta.genre") == [
        (("news",), 2, 2e6 / 6, 6),
        (("__undefined__",), 0, 0, 3),
    ]
    assert tiny_store.group_matches(request, "X.upos") == [(("ADJ",), 2, 2e6 / 9, 9)]
    assert tiny_store.group_matches(request, where={"sent_id": "s1"}) == [((), 2, 2e6 / 6, 6)]
    assert tiny_store.count_matches(request, {"sent_id": "s2"}) == 0


def test_matches_convert_to_a_frame_and_pickle(tiny_store):
    matches = tiny_store.find_matches("pattern { X -[root]-> V }", limit=1)
    assert pandas.DataFrame(matches)[["word", "nodes"]].values.tolist() == [["fed", {"X": None, "V": 5}]]
    restored = pickle.loads(pickle.dumps(matches))
    assert (restored, restored.total) == (matches, 2)


@pytest.mark.parametrize("is_total_read", [False, True])
def test_limited_matches_stay_usable_after_close(tiny_store, is_total_read):
    matches = tiny_store.find_matches("pattern { X [upos] }", limit=3)
    expected_total = None
    if is_total_read:
        expected_total = 9
        assert matches.total == expected_total
    tiny_store.close()
    assert "big" in repr(matches)
    assert matches._repr_html_().count("<tr>") == 4
    for listing in (matches, pickle.loads(pickle.dumps(matches)), copy.copy(matches), copy.deepcopy(matches)):
        assert [match.forms["X"] for match in listing] == ["The", "big", "old"]
        assert listing.columns == matches.columns
        assert listing.total == expected_total


def test_empty_store_has_no_match(store):
    assert store.count_matches("pattern { X [lemma=/a.*/, Case=Nom]; X -[obj]-> Y }") == 0
    assert store.find_matches("pattern { }", sort="left") == store.group_matches("pattern { X [] }", "X.upos") == []


def test_grep_marks_each_node_in_every_format(tiny_store, cli):
    arguments = "grep", tiny_store.path, "pattern { N -[amod]-> A; A [lemma=big] }"
    assert cli(*arguments).stdout == f"{TINY_PATH}\t3\tThe «A:big» old «N:dog» was fed\n"
    assert "amod «A:big» (ADJ)" in cli(*arguments, "--tree").stdout
    (row,) = csv.DictReader(io.StringIO(cli(*arguments, "--csv").stdout.removeprefix("\ufeff")))
    assert [row[key] for key in ("id", "N_position", "A_lemma", "A_relation", "genre")] == [
        "s1",
        "3",
        "big",
        "amod",
        "news",
    ]
    (record,) = json.loads(cli(*arguments, "--json").stdout)
    assert (record["nodes"], record["metadata"]["genre"]) == ({"N": 3, "A": 1}, "news")


def test_terminal_aligns_the_first_node_or_shows_its_neighbors(tiny_store, monkeypatch):
    monkeypatch.setenv("NO_COLOR", "1")
    monkeypatch.setenv("COLUMNS", "100")
    matches = tiny_store.find_matches("pattern { V -[1=nsubj]-> S }", context=1)
    first, second = format_concordance(matches, 0, tiny_store.shorten_source_name)
    assert first.endswith("The big old S:dog was  V:fed") and second.endswith("S:Émile  V:sees  what")
    assert first.index("V:") == second.index("V:")
    assert list(format_concordance(matches[:1], 1, tiny_store.shorten_source_name)) == [
        "tiny.conllu:3",
        "The big old S:dog was V:fed Émile sees what",
        "",
    ]


def test_count_prints_a_number_or_groups(tiny_store, cli):
    arguments = "count", tiny_store.path, "pattern { N -[amod]-> A }"
    assert (cli(*arguments).stdout, cli(*arguments, "--json").stdout) == ("2\n", "2\n")
    lines = cli(*arguments, "--by", "A.lemma", "--by", "delta(N,A)", "--csv").stdout.removeprefix("\ufeff").splitlines()
    assert lines[:2] == ['A.lemma,"delta(N,A)",count,per_million,tokens', f"big,-2,1,{1e6 / 9},9"]
    result = cli("count", tiny_store.path, "pattern { X [upos=VERB }")
    _, request, caret = result.stderr.splitlines()
    assert (result.returncode, request[caret.index("^")]) == (1, "}")


@pytest.mark.parametrize("arguments", [["count"], ["count", "--by", "A.form"], ["grep", "--limit", "5"]])
def test_timeout_option_bounds_the_search(long_store, cli, arguments):
    result = cli(arguments[0], long_store.path, EXPLOSIVE_REQUEST, *arguments[1:], "--timeout", "0.1")
    assert result.returncode == 1 and "timeout of 0.1 s; narrow it, or raise --timeout" in result.stderr
