"""Damage is detected, never served, and repaired where the sentences are intact."""

import random
import shutil
import sqlite3
from collections import Counter
from contextlib import closing, suppress

import pytest

import hdstore
from tests.support.helpers import flip_bits, read_files, write_treebank
from tests.support.model import assert_contains_trees

WORDS = ["owl", "hunts", "mice", "the", "a", "café", "ran", ",", "far", "İz", "漢", "0"]
ANNOTATED_DOCUMENT = (
    "# newdoc id = d{0}\n# meta::genre = g{0}\n# sent_id = s{0}\n# text = Owl hunts{0}.\n"
    "1\tOwl\towl\tNOUN\tNN\tNumber=Sing\t2\tnsubj\t_\t_\n2\thunts{0}\thunt\tVERB\tVBZ\t_\t0\troot\t_\tSpaceAfter=No\n"
    "3\t.\t.\tPUNCT\t.\t_\t2\tpunct\t_\t_\n\n"
)
QUERIES = [
    lambda store: [store.memory_vector(word).tolist() for word in WORDS],
    lambda store: [(row, row.text, row.features, row.metadata) for row in store.sentences()],
    lambda store: store.sentences("owl"),
    lambda store: store.words(counts=True),
    lambda store: (store.tags(), store.paths()),
    lambda store: store.contexts("owl"),
    lambda store: store.sketch("owl"),
    lambda store: store.cleanup(store.environment_vector("owl")),
    lambda store: store.similar("owl"),
    lambda store: store.sources(),
    lambda store: store.list_documents(),
    lambda store: (store.settings, store.info()[1:9]),
]


@pytest.fixture
def trees(store, tmp_path):
    """The trees of the files a and b, which `store` contains. The store is closed."""
    trees = {name: write_treebank(tmp_path / name, seed, 100) for seed, name in enumerate("ab")}
    store.import_files([tmp_path / "a", tmp_path / "b"])
    store.compact()
    store.close()
    return trees


def execute_sql(directory, sql):
    with closing(sqlite3.connect(directory / "catalog.sqlite")) as catalog, catalog:
        return catalog.execute(sql).fetchall()


def run_queries(store):
    return [query(store) for query in QUERIES]


@pytest.mark.parametrize("kind", ["vectors", "tokens"])
@pytest.mark.parametrize("damage", ["flip", "truncate", "delete"])
def test_a_damaged_data_file_names_a_remedy_that_works(damage, kind, store, trees, cli):
    (path,) = store.path.glob(f"{kind}-*")
    if damage == "flip":
        flip_bits(path, 700)
    elif damage == "truncate":
        path.write_bytes(path.read_bytes()[:999])
    else:
        path.unlink()
    with hdstore.open(store.path) as reopened:
        with pytest.raises(hdstore.DamageError, match="repair=True"):
            run_queries(reopened)
        assert "--repair" in cli("verify", store.path).stderr
        assert [cli("verify", store.path, *flags).returncode for flags in ([], ["--repair"], ["--deep"])] == [1, 0, 0]
        assert_contains_trees(reopened, trees["a"] + trees["b"])


@pytest.mark.parametrize(
    "sql",
    [
        "UPDATE vectors SET top = top + 2",
        "DELETE FROM vectors",
        "UPDATE paths SET pair_count = pair_count + 1",
        "UPDATE paths SET pair_count = 'many'",
        "DELETE FROM paths WHERE ups = 1",
        "UPDATE lexicon SET arrays = substr(arrays, 2)",
        "DELETE FROM lexicon",
        "UPDATE extents SET token_count = token_count - 1",
        "DELETE FROM extents WHERE first_token = 0",
    ],
)
def test_repair_rebuilds_all_derived_tables(sql, store, trees):
    execute_sql(store.path, sql)
    with hdstore.open(store.path) as reopened:
        with pytest.raises(hdstore.DamageError, match="repair=True"):
            run_queries(reopened)
        assert not reopened.verify().ok
        assert reopened.verify(repair=True).repaired
        assert_contains_trees(reopened, trees["a"] + trees["b"])


@pytest.mark.parametrize("remedy", ["remove", "replace"])
@pytest.mark.parametrize(
    "sql",
    [
        "UPDATE blocks SET records = substr(records, 2) WHERE source_id = 1",
        "DELETE FROM blocks WHERE source_id = 1",
        "UPDATE documents SET line = 9 WHERE source_id = 1",
    ],
)
def test_a_damaged_source_is_named_and_can_be_removed_or_replaced(sql, remedy, store, trees, tmp_path):
    execute_sql(store.path, sql)
    with hdstore.open(store.path) as reopened:
        with pytest.raises(hdstore.DamageError, match="replace=True"):
            run_queries(reopened)
        commits = execute_sql(store.path, "SELECT * FROM commits")
        result = reopened.verify(repair=True)
        assert (result.ok, result.damaged_sources) == (False, [str(tmp_path / "a")])
        assert execute_sql(store.path, "SELECT * FROM commits") == commits
        if remedy == "remove":
            reopened.remove(tmp_path / "a")
        else:
            reopened.import_files(tmp_path / "a", replace=True)
        assert_contains_trees(reopened, trees["b"] + (trees["a"] if remedy == "replace" else []))


def test_replace_does_not_drop_a_damaged_source_whose_file_is_gone(store, tmp_path):
    (directory := tmp_path / "corpus").mkdir()
    for seed, name in enumerate("ab"):
        write_treebank(directory / name, seed, 100)
    store.import_files(directory)
    store.close()
    execute_sql(store.path, "UPDATE blocks SET records = substr(records, 2) WHERE source_id = 1")
    execute_sql(store.path, "DELETE FROM vectors")
    (directory / "a").unlink()
    with hdstore.open(store.path) as reopened:
        with pytest.raises(hdstore.DamageError, match=str(directory / "a")):
            reopened.import_files(directory, replace=True)
        assert len(reopened.sources()) == 2


@pytest.mark.parametrize(
    "sql",
    [
        "UPDATE source_names SET name = CAST(name AS BLOB)",
        "UPDATE sources SET parser = 'other'",
        "DELETE FROM source_names WHERE source_id = 1",
        "UPDATE properties SET value = replace(value, '512', '520')",
        "ALTER TABLE gaps RENAME TO holes",
    ],
)
def test_damage_to_primary_rows_asks_for_a_backup(sql, store, trees):
    execute_sql(store.path, sql)
    with pytest.raises(hdstore.DamageError, match="restore a backup"), hdstore.open(store.path) as reopened:
        reopened.sources()


def classify_flip(path, expected_results):
    """Assert that each query gives its expected result or an error. Return "refused" if any gave an error."""
    outcome = "harmless"
    try:
        store = hdstore.open(path)
    except hdstore.StoreError:
        return "refused"
    with store:
        for query, expected in zip(QUERIES, expected_results, strict=True):
            try:
                assert query(store) == expected
            except hdstore.StoreError:
                outcome = "refused"
        if outcome == "refused":
            with suppress(hdstore.StoreError):
                assert not store.verify().ok
    return outcome


@pytest.mark.endurance
@pytest.mark.parametrize(
    ("kind", "long_count", "expected_outcomes"),
    [
        ("catalog", 3000, {"refused", "harmless"}),
        ("vectors", 200, {"refused", "harmless"}),
        ("tokens", 200, {"refused"}),
        ("index", 200, {"harmless"}),
    ],
)
def test_no_flipped_bit_changes_a_result(kind, long_count, expected_outcomes, store, trees, is_long_run, tmp_path):
    with hdstore.open(store.path) as reopened:
        reopened.add("".join(map(ANNOTATED_DOCUMENT.format, range(12))), "feed", mix=True, metadata={"year": 1999})
        reopened.import_files(shutil.copy(tmp_path / "a", tmp_path / "alias"))
        reopened.compact()
        reopened.reindex()
    with hdstore.open(store.path) as reopened:
        expected_results = run_queries(reopened)
    contents = {path.relative_to(store.path): data for path, data in sorted(read_files(store.path).items())}
    targets = [  # most of a small catalog is padding, so only nonzero bytes are flipped
        (path, offset)
        for path, data in contents.items()
        if str(path).startswith(kind) and "-shm" not in path.name
        for offset, byte in enumerate(data)
        if byte
    ]
    rng = random.Random(0)
    outcomes = Counter()
    trial = tmp_path / "trial"
    for _ in range(long_count if is_long_run else long_count // 30):
        shutil.rmtree(trial, ignore_errors=True)
        path, offset = rng.choice(targets)
        flip_bits(shutil.copytree(store.path, trial) / path, offset, 1 << rng.randrange(8))
        outcomes[classify_flip(trial, expected_results)] += 1
    print(kind, dict(outcomes))
    assert set(outcomes) <= expected_outcomes
