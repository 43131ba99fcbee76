import json

import pytest

import hdstore
from tests.support.helpers import BEES_TREE, OWLS_TREE


@pytest.fixture
def questions(store, tmp_path):
    store.add([OWLS_TREE, BEES_TREE])
    path = tmp_path / "questions.txt"
    path.write_text(
        ": verbs\nOwls hunt bees GATHER\nowls hunt bees pollen\nowls hunt wasps sting\n"
        ": unlinked\nowls gather bees unknown\nowls pollen bees owls\n"
    )
    return path


@pytest.mark.parametrize("method", ["auto", "exact", "vector", "poster"])
def test_each_method_is_scored_by_section(store, questions, method):
    rows = [(row.section, row.score, row.covered, row.total) for row in store.evaluate(questions, method=method)]
    assert rows == [("verbs", 0.5, 2, 3), ("unlinked", 0, 1, 2), ("all", pytest.approx(1 / 3), 3, 5)]


def test_rare_words_are_not_covered_by_offset_or_with_min_count(store, questions):
    for options in ({"method": "offset"}, {"min_count": 2}):
        assert {(row.score, row.covered) for row in store.evaluate(questions, **options)} == {(None, 0)}


def test_bats_files_are_summed_by_group(store, tmp_path):
    store.add([OWLS_TREE, BEES_TREE])
    (directory := tmp_path / "bats").mkdir()
    (directory / "E01 [animal - action].txt").write_text("owls\thunt\nbees\tbuzz/gather\n")
    (directory / "L01 [animal - food].txt").write_text("owls\tmice\nbees\tpollen\n")
    rows = {row.section: (row.score, row.covered) for row in store.evaluate(directory)}
    assert (rows["encyclopedic"], rows["lexicographic"], rows["all"]) == ((1, 1), (1, 2), (1, 3))


@pytest.mark.parametrize("options", [{"method": "best"}, {"min_count": 0}])
def test_bad_arguments(store, questions, options):
    with pytest.raises(hdstore.ArgumentError):
        store.evaluate(questions, **options)


def test_the_command_takes_a_method(store, questions, cli):
    def count_covered(*options):
        return json.loads(cli("evaluate", store.path, questions, "--json", *options).stdout)[-1]["covered"]

    assert (count_covered(), count_covered("--method", "offset")) == (3, 0)
