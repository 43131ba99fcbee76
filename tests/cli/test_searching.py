import io
import itertools

import pytest
from hypothesis import given
from hypothesis import strategies as st

import hdstore
from hdstore.cli.shell_words import quote_word, split_line


@pytest.fixture
def animal_store(store):
    for genre, text in [("river", "Otters eat fish"), ("hill", "Goats climb rocks")]:
        subject, verb, noun = text.split()
        rows = [(subject, "NOUN", 2, "nsubj"), (verb, "VERB", 0, "root"), (noun, "NOUN", 2, "obj")]
        lines = (
            f"{index}\t{word}\t{word.lower()}\t{tag}\t_\t_\t{head}\t{label}\t_\t_\n"
            for index, (word, tag, head, label) in enumerate(rows, 1)
        )
        store.add("".join(lines), source=genre, metadata={"genre": genre})
    return store


@pytest.mark.parametrize(
    ("line", "expected"),
    [
        ("sentences fish --tag VERB", "without --tag, there is 1 result"),
        ("sentences fish --offset 1", "without --offset, there is 1 result"),
        ("sentences fish --tag VERB --where genre=hill", "without --tag and --where, there is 1 result"),
        ("sentences eat --with rocks", "without --partner, there is 1 result"),
        ("sentences zz*", "no stored word matches 'zz*'"),
        ("sentences 'fish eat'", "never in this sequence"),
        ("sketch eat --min-count 5", "without --min-count, there are results"),
        ("words o* --source hill", "without PATTERN, there are 3 results; without --source, there is 1 result"),
        ("keywords --where genre=hill --min-count 2", "without --min-count, there are 3 results"),
        ("count 'pattern { X [lemma=eat] }' --source hill", "without --source, there is 1 result"),
        ("sources --offset 2", "without --offset, there are 2 results"),
        ("sentences otter.*", "search for otter*"),
        ("""sentences '"Goats climb"'""", "search for Goats climb"),
    ],
)
def test_an_empty_result_names_its_cause(animal_store, cli, line, expected):
    command, *arguments = split_line(line)
    assert expected in cli(command, animal_store.path, *arguments).stderr


@pytest.mark.parametrize(
    ("search", "count"), [("fish|rocks", 2), ("[og].*s", 2), ('[lemma="eat"]', 1), ('[word="O.*" & pos!="VERB"] []', 1)]
)
def test_the_suggested_request_finds_the_lines(animal_store, cli, search, count):
    request = cli("sentences", animal_store.path, search).stderr.partition("use the request ")[2]
    assert animal_store.count_matches(request) == count


def test_a_concordance_is_grouped_and_a_sample_tells_its_total(animal_store, cli):
    assert cli("sentences", animal_store.path, "eat *", "--by", "lemma").stdout.startswith("fish\t1\t")
    assert "sample from 6 lines" in cli("sentences", animal_store.path, "*", "--sample", 2).stderr


def test_short_source_names_are_distinct_and_select_their_source(store, tmp_path, monkeypatch):
    names = ["a/train.mrg", "b/train.mrg", "c/b/train.mrg", "a/b.mrg", "a/dev.1.mrg", "a/dev.2.mrg", "a/[x].mrg"]
    for index, name in enumerate(names):
        path = tmp_path / "corpus" / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(f"(S (NN owl) (NN w{index}))", "utf-8")
    store.import_files(tmp_path / "corpus")
    store.add("(S (NN owl))", source="b.mrg")
    assert store.shorten_source_name(str(tmp_path / "corpus" / names[0])).replace("\\", "/") == names[0]
    monkeypatch.chdir(tmp_path / "corpus")
    for source, keep_suffix in itertools.product(store.sources(), (False, True)):
        short_name = store.shorten_source_name(source.name, keep_suffix)
        assert [line.source for line in store.sentences("owl", source=short_name)] == [source.name]
        assert store.expand_source_name(short_name) == [source.name]


@pytest.mark.parametrize(
    ("line", "expected"),
    [
        ("don't --with won't", ["don't", "--with", "won't"]),
        ("'s --with 'll", ["'s", "--with", "'ll"]),
        ("dogs' --with cats'", ["dogs'", "--with", "cats'"]),
        (r"C:\new\a.txt \\host\b a\*", [r"C:\new\a.txt", r"\\host\b", r"a\*"]),
        (r'''"C:\my files\a" "say \"no\""''', [r"C:\my files\a", 'say "no"']),
        ("""'don't go' 'X [form="a b"]' ''""", ["don't go", 'X [form="a b"]', ""]),
        ("""genre="talk show" 'Author name'=A""", ["genre=talk show", "Author name=A"]),
        ('צה"ל "', ['צה"ל', '"']),
    ],
)
def test_the_shell_keeps_apostrophes_and_backslashes(line, expected):
    assert split_line(line) == expected


@given(st.lists(st.text("a'\"= ", min_size=1, max_size=4), max_size=3))
def test_quoted_completions_are_read_back(words):
    assert split_line(" ".join(map(quote_word, words))) == words


def test_html_is_stripped_by_add_and_upsert(tmp_path, cli, monkeypatch):
    path = tmp_path / "text.hd"
    monkeypatch.setattr("sys.stdin", io.TextIOWrapper(io.BytesIO(b'{"id": "d", "text": "<b>Owls</b> &amp; bats"}')))
    assert cli("upsert", path, "-", "--strip-html", "--dim", 64).returncode == 0
    with hdstore.open(path) as store:
        store.add("<i>Mice</i> run", strip_html=True)
        assert [sentence.text for sentence in store.sentences()] == ["Owls & bats", "Mice run"]
