"""Unusual arguments give the right result or a clear error."""

import io
import os

import pytest

import hdstore
from tests.support.helpers import BEES_TREE, OWLS_TREE, run_command


def test_source_may_be_an_iterator(store, tmp_path):
    (tmp_path / "a.mrg").write_text(f"{OWLS_TREE}\n{BEES_TREE}")
    store.import_files(tmp_path / "a.mrg")
    rows = store.compare("owls", "bees", source=tmp_path.glob("*.mrg"))
    assert any(row.count_b for row in rows) and rows == store.compare("owls", "bees")


def test_a_repeated_with_option_is_not_dropped(store, cli):
    store.add([OWLS_TREE, BEES_TREE])
    result = cli("sentences", store.path, "owls", "--with", "pollen", "--with", "mice")
    assert (result.returncode, result.stdout) == (2, "") and "--with" in result.stderr


@pytest.mark.parametrize(
    ("record", "scheme"),
    [
        (b"a\t_\tX\t_\tdep\t2\nb\t_\tX\t_\tdep\t1", "dependency"),
        (b"a\t_\tX\t_\tdep\t1", "dependency"),
        (b"a\t_\tX\t_\tdep\t7", "dependency"),
        (b"a\t_\tX\t_\tdep\t-1", "dependency"),
        (b"a\t_\tX\t_\tdep\tx", "dependency"),
        (b"\t_\tX\t_\tdep\t0", "dependency"),
        (b"\xff\t_\tX\t_\tdep\t0", "dependency"),
        (b"a\t_\tX", "dependency"),
        (b"", "dependency"),
        (b"a\t_\tX\t_\t(S\t3", "constituency"),
        (b"a\t_\tX\t_\tdep\t0", "other"),
        ("a\t_\tX\t_\tdep\t0", "dependency"),
    ],
)
def test_add_validates_a_sentence_object(record, scheme, store):
    with pytest.raises((hdstore.ParseError, hdstore.ArgumentError)):
        store.add(hdstore.Sentence(record, scheme))
    assert store.info().sentences == 0


@pytest.mark.parametrize(("start", "end"), [(0, 3), (4, 0), (-1, 0), (0, 99)])
def test_path_refuses_an_index_out_of_range(start, end, store):
    store.add(OWLS_TREE)
    with pytest.raises(hdstore.ArgumentError):
        store.sentences()[0].path(start, end)


@pytest.mark.parametrize("options", [{"method": "exact"}, {"method": "exact", "rank": "count"}, {"rank": "count"}])
def test_counted_analogies_keep_the_schemes_apart(options, store):
    """In both schemes, siblings have the path code 10."""
    store.add(["(S (NN salt) (NN pepper))", "(S (NN knife) (NN fork))"], "phrases")
    rows = [("knife", 3), ("sharp", 3), ("is", 0)]
    text = "".join(f"{index}\t{word}\t_\tNN\t_\t_\t{head}\tdep\t_\t_\n" for index, (word, head) in enumerate(rows, 1))
    store.add([text] * 3, "dependencies", mix=True)
    assert [answer.word for answer in store.analogy("salt", "pepper", "knife", **options)] == ["fork"]


@pytest.mark.parametrize("options", [{"memory": "4GB"}, {"timeout": None}])
def test_open_accepts_a_size_string_and_no_timeout(options, store):
    with hdstore.open(store.path, **options) as reopened:
        assert reopened.add(OWLS_TREE).sentences == 1
        reopened.compact()


@pytest.mark.parametrize(
    ("method", "arguments", "options"),
    [
        ("tags", [], {"min_count": None}),
        ("paths", [], {"min_count": None}),
        ("words", [], {"min_count": None}),
        ("words", [], {"min_count": 10**23}),
        ("words", [5], {}),
        ("contexts", ["owls"], {"min_count": None}),
        ("remove", [5], {}),
        ("remove", [None], {}),
        ("sources", [5], {}),
        ("merge", [5], {}),
        ("backup", [None], {}),
        ("import_files", [5], {}),
        ("import_stream", [io.StringIO(OWLS_TREE), "pipe"], {}),
        ("import_stream", [OWLS_TREE.encode(), "pipe"], {}),
        ("add", [OWLS_TREE, 5], {}),
        ("memory_vector", [5], {}),
        ("sentences", [], {"source": 5}),
    ],
)
def test_a_wrong_argument_raises_argument_error(method, arguments, options, store):
    store.add(OWLS_TREE)
    with pytest.raises(hdstore.ArgumentError):
        getattr(store, method)(*arguments, **options)


@pytest.mark.parametrize(
    ("arguments", "options", "expected_statuses"),
    [
        ("export ~v.txt", {}, {0}),
        ("words --min-count 12345678901234567890123", {}, {1, 2}),
        ("remove themes", {"preexec_fn": lambda: os.close(0)}, {0}),
        ("shell", {"preexec_fn": lambda: os.close(0)}, {0, 1}),
        ("import - --name pipe", {"preexec_fn": lambda: os.close(0)}, {0, 1, 2}),
        ("words", {"preexec_fn": lambda: os.close(1)}, {0, 1}),
        ("shell", {"input": "remove a\0b\nimport a\0b\nexport a\0b\nbackup a\0b\nsketch a\0b\n"}, {0, 1}),
    ],
)
def test_the_cli_prints_no_traceback(arguments, options, expected_statuses, topic_store, tmp_path):
    command, *rest = arguments.split()
    result = run_command(command, topic_store.path, *rest, cwd=tmp_path, **options)
    assert "Traceback" not in result.stderr and result.returncode in expected_statuses
    assert topic_store.verify().ok
