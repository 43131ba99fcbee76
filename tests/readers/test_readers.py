import bz2
import json
import lzma
import random

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import hdstore
from hdstore import limits
from hdstore.readers import decoding
from tests.readers.cases import FORMAT_CASES, format_row, make_gzip
from tests.support.helpers import OWLS_CONLLU, OWLS_TREE
from tests.support.model import ReferenceModel, list_tokens
from tests.support.trees import generate_trees, write_trees

EXPECTED = json.loads((FORMAT_CASES / "expected.json").read_text("utf-8"))
VALID_CASES = [name for name, case in EXPECTED.items() if "sentences" in case and "encoding" not in case]


def list_tagged_words(sentences):
    return [list(map(list, zip(sentence.words, sentence.tags, strict=True))) for sentence in sentences]


@pytest.mark.parametrize("name", EXPECTED)
def test_format_cases(name, jit_mode, cli, store):
    case = EXPECTED[name]
    format = case.get("format")
    result = cli("import", store.path, FORMAT_CASES / name, *["--format", format] * bool(format))
    if "sentences" in case:
        assert (
            list_tagged_words(hdstore.read(FORMAT_CASES / name, format))
            == list_tagged_words(store.sentences())
            == case["sentences"]
        )
        return
    with pytest.raises(hdstore.ParseError) as caught:
        list(hdstore.read(FORMAT_CASES / name, format))
    assert caught.value.line == case["error"]["line"]
    assert result.returncode == 1 and f"{name}, line {case['error']['line']}:" in result.stderr
    assert store.info().tokens == len(store) == 0


@settings(max_examples=60)
@given(st.integers(), st.sampled_from(["constituency", "dependency"]), st.sampled_from([7, 100, 1 << 20]))
def test_random_trees_in_any_layout_read_back(jit_mode, tmp_path, monkeypatch, seed, scheme, chunk):
    monkeypatch.setattr(decoding, "READ_BYTES", chunk)
    rng = random.Random(seed)
    trees = generate_trees(rng, 5, scheme)
    sentences = list(hdstore.read(write_trees(tmp_path / "trees", trees, rng)))
    assert list_tagged_words(sentences) == [[[token[0], token[2]] for token in list_tokens(tree)] for tree in trees]
    for number, start, end, *_, path in ReferenceModel(trees).pairs:
        assert sentences[number].path(start, end) == path


@pytest.mark.parametrize(
    "change",
    [
        lambda data: b"\xef\xbb\xbf" + data.removeprefix(b"\xef\xbb\xbf"),
        lambda data: data.replace(b"\r", b"").replace(b"\n", b"\r\n"),
        lambda data: data.replace(b"\r", b"").replace(b"\n", b"\r"),
        lambda data: b"\n \n" + data + b"\n\n\n",
        bytes.rstrip,
        make_gzip,
        bz2.compress,
        lzma.compress,
    ],
)
def test_files_as_they_are_saved(change, tmp_path):
    path = tmp_path / "odd [name] é%?#.DAT"
    for name in VALID_CASES:
        path.write_bytes(change((FORMAT_CASES / name).read_bytes()))
        assert list_tagged_words(hdstore.read(path, EXPECTED[name].get("format"))) == EXPECTED[name]["sentences"], name


@pytest.mark.parametrize("encoding", ["latin-1", "utf-16"])
def test_encodings_are_named_and_never_guessed(encoding, tmp_path):
    path = tmp_path / "trees.mrg"
    path.write_text("(S (NN café))\n", encoding)
    with pytest.raises(hdstore.ParseError, match=f"encoding={encoding!r}"):
        list(hdstore.read(path))
    assert list_tagged_words(hdstore.read(path, encoding=encoding)) == [[["café", "NN"]]]


@pytest.mark.parametrize(
    ("bad", "cause"),
    [
        ("(S (NP (NN a))\n", "never closed"),
        ("(S (NN a)))\n", "no open bracket"),
        ("(S (NN a) (X ()) (NN b))\n", "-LRB-"),
        ("(S (NN a b))\n", "without a part-of-speech"),
        (format_row(1, 1) + "\n", "cycle"),
        (format_row(1, 5) + "\n", "beyond"),
        (format_row(2, 0) + "\n", "ID 2"),
    ],
)
def test_a_broken_tree_is_refused_or_skipped(bad, cause, store, tmp_path):
    good = f"{OWLS_TREE}\n" if bad.startswith("(") else OWLS_CONLLU
    path = tmp_path / "trees"
    path.write_text(good + bad + good)
    with pytest.raises(hdstore.ParseError, match=cause) as caught:
        store.import_files(path)
    assert caught.value.line == good.count("\n") + 1 and len(store) == 0
    report = store.import_files(path, skip_bad=True)
    assert (report.sentences, list(map(str, report.errors))) == (2, [str(caught.value)])


@pytest.mark.parametrize(
    ("content", "layout"),
    [
        ("1\tOwls\towl\towl\tNNS\tNNS\t_\t_\t2\t2\tSBJ\tSBJ\t_\t_\n", "2009"),
        ("1\tOwls\towl\tNNS\tO\t0\tROOT\n", "CoreNLP"),
        ("#begin document (a); part 000\na 0 0 Owls NNS (TOP(NP*)) - - - - * -\n", "2012"),
    ],
)
def test_other_column_layouts_are_refused_by_name(content, layout, tmp_path):
    (tmp_path / "a.conll").write_text(content)
    with pytest.raises(hdstore.ParseError, match=layout):
        list(hdstore.read(tmp_path / "a.conll"))


@pytest.mark.parametrize(
    "content",
    [
        lambda: "(S " + "(NN a)" * (limits.MAX_TOKENS + 1) + ")",
        lambda: "(S " * (limits.MAX_DEPTH + 1) + "(NN a)" + ")" * (limits.MAX_DEPTH + 1),
        lambda: "(S " + ("(X (NN a) " * 400 + ")" * 400) * 2 + ")",
        lambda: f"(S (NN {'a' * (limits.MAX_WORD_BYTES + 1)}))",
        lambda: "(S (NN " + "a" * 3 * limits.MAX_TEXT_BYTES,
        lambda: "(S\n" + "(NN a)\n" * 5_000_000,
        lambda: "".join(format_row(number, 0) for number in range(1, limits.MAX_TOKENS + 2)),
        lambda: "".join(format_row(number, number - 1) for number in range(1, limits.MAX_DEPTH + 2)),
    ],
)
def test_input_past_a_limit_is_refused(content, tmp_path):
    path = tmp_path / "big.mrg.gz"
    path.write_bytes(make_gzip(content().encode()))
    with pytest.raises(hdstore.ParseError, match="limit"):
        list(hdstore.read(path))


def test_long_and_deep_sentences_are_stored_and_queried(tmp_path, cli):
    with hdstore.create(tmp_path / "s", dim=64) as store:
        store.add(["(S " + "(NN a)" * 4999 + "(NN b))", "(S " * 5000 + "(NN c) (NN d)" + ")" * 5000])
        assert store.contexts("b") == [("a", "NN", "10", 4999)]
        assert store.analogy("b", "a", "c")[0].word == "d"
        assert cli("sentences", store.path, "c", "--tree").stdout.count("\n") > 5000
