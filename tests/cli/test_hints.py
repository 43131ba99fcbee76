import json
import shlex

import pytest

import hdstore
from tests.support.helpers import OWLS_TREE, flip_bits, generate_topic_sentences


def run_suggested_command(cli, message):
    return cli(*shlex.split(message.splitlines()[0].rpartition(": hdstore ")[2]))


def test_the_command_suggested_for_damage_repairs_it(cli, tmp_path):
    path = tmp_path / "my words.hd"
    with hdstore.create(path, dim=64) as store:
        store.add(list(generate_topic_sentences(0, 400)))
    [vector_file] = path.glob("vectors*")
    flip_bits(vector_file, vector_file.stat().st_size // 2)
    result = cli("verify", path, "--json")
    assert result.returncode == 1 and "repair=True" not in result.stderr + result.stdout
    assert json.loads(result.stdout)["problems"][0] in result.stderr
    assert run_suggested_command(cli, result.stderr).stdout.startswith("repaired")
    assert cli("verify", path).returncode == 0


def test_the_command_suggested_for_unlinked_words_answers(topic_store, cli):
    topic_store.add(["(NP (JJ furry) (NN -ish))"] * 6)
    result = cli("analogy", topic_store.path, "--method", "exact", "--", "dog", "car", "-ish")
    assert result.returncode == 1
    answer = run_suggested_command(cli, result.stderr)
    assert answer.returncode == 0 and answer.stdout


@pytest.mark.parametrize(
    ("arguments", "hint"),
    [
        ("import s rows.conllu", "pass --mix"),
        ("merge s other", "pass --prefix"),
        ("remove s unrelated", "hdstore sources s lists them"),
        ("info missing", "hdstore init or hdstore import"),
        ("similar s owls", "--guess"),
        ("init new --stop-words latin.txt", "--encoding latin-1"),
        ("import new rows.conllu --stop-words latin.txt", "hdstore init new --stop-words latin.txt --encoding latin-1"),
    ],
)
def test_a_hint_names_flags_and_not_keywords(arguments, hint, cli, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "rows.conllu").write_text("1\tx\t_\tX\t_\t_\t0\troot\t_\t_\n")
    (tmp_path / "latin.txt").write_text("für\n", "latin-1")
    for name, count in (("s", 1), ("other", 2)):
        with hdstore.create(name, dim=64) as store:
            store.add([OWLS_TREE] * count)
    message = cli(*arguments.split()).stderr
    assert hint in message and "=" not in message
