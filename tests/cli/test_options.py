"""Commands, their options and their help follow from the declarations."""

import json
import sys
from typing import Annotated, Literal

import pytest
import typer

import hdstore
from hdstore.cli.app import build_app, load_commands
from hdstore.metadata import Conditions
from hdstore.parameters import PYTHON_ONLY, Parameter, Strings, publish
from hdstore.results.listing import Listing, RowRange
from hdstore.store.base import Limit, Offset, Where
from tests.support.helpers import OWLS_TREE


@publish(command="lengths", examples=["words.hd --min-length 5"])
def list_word_lengths(
    self,
    min_length: Annotated[int, Parameter("The minimum length.", min=1)] = 1,
    limit: Limit = None,
    offset: Offset = 0,
) -> Listing:
    """List the words with their lengths.

    This paragraph is for Python callers.
    """
    rows = [{"word": word, "length": len(word)} for word in sorted(self) if len(word) >= min_length]
    return Listing.from_all_rows(rows, ["word", "length"], RowRange(limit, offset))


@publish(command="echo")
def echo_arguments(
    self,
    text: Annotated[str, Parameter("A text.", reads_stdin=True)],
    *names: Annotated[Strings, Parameter("Names.", default_text="none")],
    link: Annotated[str | None, Parameter("A link.", serves_links=True)] = None,
    flag: Annotated[bool, Parameter("A flag.")] = False,
    header: Annotated[bool, Parameter("A flag that is on.")] = True,
    order: Annotated[Literal["up", "down"], Parameter("A choice.")] = "up",
    tags: Annotated[Strings, Parameter("Tags.", flags=("--tag",))] = (),
    where: Where = None,
    metadata: Annotated[Conditions | None, Parameter("Metadata.", single_valued=True)] = None,
    size: Annotated[int | None, Parameter("A size.", min=1, max=9, none_is_unlimited=True)] = 3,
    roles: Annotated[int | Literal["auto"] | None, Parameter("A count.", min=1, none_is_unlimited=True)] = "auto",
    hidden: Annotated[bool, Parameter("Not an option.", interfaces=PYTHON_ONLY)] = False,
) -> dict:
    """Return the arguments."""
    return {name: value for name, value in locals().items() if name != "self"}


@publish(command="size")
def count_words(self) -> int:
    """Count the words."""
    return len(self)


@pytest.fixture
def extended_store(store, monkeypatch):
    for method in (list_word_lengths, echo_arguments, count_words):
        monkeypatch.setattr(hdstore.Store, method.__name__, method, raising=False)
    store.add(OWLS_TREE)
    return store


@pytest.fixture
def terminal(monkeypatch, capsys):
    monkeypatch.setattr(type(sys.stdout), "isatty", lambda self: True, raising=False)
    monkeypatch.setenv("NO_COLOR", "1")
    monkeypatch.setenv("COLUMNS", "100")


@pytest.fixture
def ambiguous_store(store):
    """The spelling "saw" is 3 times a form of "see", and twice a noun. "see" is once a noun."""
    rows = "1\tthey\tthey\tPRON\t_\t_\t2\tnsubj\t_\t_\n2\t{}\t{}\t{}\t_\t_\t0\troot\t_\t_\n"
    tokens = [("saw", "see", "VERB")] * 3 + [("saw", "saw", "NOUN")] * 2 + [("see", "see", "NOUN")]
    store.add([rows.format(*token) for token in tokens])
    return store


@pytest.mark.parametrize("name", load_commands())
def test_every_option_has_help_and_its_own_flags(name):
    command = load_commands()[name]
    assert all(parameter.info.help.endswith(".") for parameter in command.list_parameters())
    parameters = typer.main.get_command(build_app([command])).commands[name].params
    flags = [flag for parameter in parameters for flag in parameter.opts]
    assert all(parameter.help for parameter in parameters)
    assert len(flags) == len(set(flags))


def test_a_published_method_is_a_command_without_a_handler(extended_store, cli):
    arguments = ["lengths", extended_store.path, "--offset", 1]
    assert cli(*arguments).stdout == "mice\t4\nowls\t4\n"
    assert cli(*arguments, "--csv").stdout == "\ufeffword,length\nmice,4\nowls,4\n"
    assert json.loads(cli(*arguments, "-n", 1, "--json").stdout) == [{"word": "mice", "length": 4}]
    assert cli(*arguments, "--min-length", 5).stdout == ""
    assert "lengths" in cli("--help").stdout
    help_text = cli("lengths", "--help").stdout
    assert "List the words with their lengths." in help_text
    assert "The minimum length." in help_text
    assert "hdstore lengths words.hd --min-length 5" in help_text
    assert "Python" not in help_text


def test_a_terminal_shows_a_table_of_40_rows(extended_store, cli, terminal):
    extended_store.add([f"(NP (NN word{number}))" for number in range(47)])
    result = cli("lengths", extended_store.path)
    heading, _, *rows = result.stdout.splitlines()
    assert heading.split() == ["word", "length"]
    assert len(rows) == 40
    assert "40 of 50 rows" in result.stderr
    assert len(cli("lengths", extended_store.path, "-n", 0).stdout.splitlines()) == 52


def test_a_result_that_is_no_listing_has_every_format(extended_store, cli):
    assert cli("size", extended_store.path).stdout == "3\n"
    assert cli("size", extended_store.path, "--json").stdout == "3\n"
    assert cli("size", extended_store.path, "--csv").stdout == "\ufeffvalue\n3\n"
    assert cli("echo", extended_store.path, "a").stdout.splitlines()[0].split() == ["text", "a"]
    assert cli("echo", extended_store.path, "a", "--csv").stdout.startswith("\ufeffname,value\ntext,a\n")


@pytest.mark.parametrize(
    ("arguments", "expected"),
    [
        ("", {"names": [], "flag": False, "header": True, "tags": [], "where": None, "size": 3, "roles": "auto"}),
        ("b c", {"text": "a", "names": ["b", "c"]}),
        ("--flag --no-header --order down", {"flag": True, "header": False, "order": "down"}),
        ("--tag x --tag y", {"tags": ["x", "y"]}),
        ("--where g=news --where url=a=b --where g=bio", {"where": {"g": ["news", "bio"], "url": ["a=b"]}}),
        ("--metadata g=news", {"metadata": {"g": "news"}}),
        ("--size 0 --roles 0", {"size": None, "roles": None}),
        ("--size 9 --roles 2", {"size": 9, "roles": 2}),
        ("--roles auto", {"roles": "auto"}),
    ],
)
def test_a_value_is_converted_by_its_type(arguments, expected, extended_store, cli):
    received = json.loads(cli("echo", extended_store.path, "a", *arguments.split(), "--json").stdout)
    assert {name: received[name] for name in expected} == expected


@pytest.mark.parametrize(
    "arguments",
    [
        "--size -1",
        "--size 10",
        "--roles -1",
        "--roles many",
        "--order left",
        "--where genre",
        "--metadata =news",
        "--metadata g=news --metadata g=bio",
        "--hidden",
    ],
)
def test_an_invalid_value_is_a_usage_error_that_names_its_flag(arguments, extended_store, cli):
    result = cli("echo", extended_store.path, "a", *arguments.split())
    assert result.returncode == 2
    assert arguments.split()[0] in result.stderr


def test_an_option_that_serves_links_is_listed_last(extended_store, cli):
    help_text = cli("echo", "--help").stdout
    assert help_text.index("--link") > help_text.index("--timeout")


@pytest.mark.parametrize("arguments", ["sentences", "plot owls", "remove", "merge", "evaluate"])
def test_a_missing_required_parameter_is_a_usage_error(arguments, store, cli):
    name, *rest = arguments.split()
    result = cli(name, store.path, *rest)
    assert result.returncode == 2
    assert "Missing" in result.stderr


def test_import_compares_only_the_settings_that_are_given(store, cli, tmp_path):
    path = tmp_path / "owls.mrg"
    path.write_text(OWLS_TREE)
    assert store.dim != hdstore.Settings.dim
    assert "other settings" in cli("import", store.path, path, "--dim", hdstore.Settings.dim).stderr
    assert cli("import", store.path, path).returncode == 0


def test_a_terminal_is_told_which_lemma_was_taken(ambiguous_store, cli, terminal):
    path = ambiguous_store.path
    assert cli("sentences", path, "saw", "--lemma").stderr == (
        "hdstore: 'saw' is taken as see; also saw NOUN 2; to select one, give its lemma with --exact\n"
    )
    assert len(cli("sentences", path, "saw", "--lemma", "--exact").stdout.splitlines()) == 2
    assert cli("compare", path, "saw", "they").stderr.splitlines()[-1] == (
        "hdstore: 'saw' is taken as see VERB; also saw NOUN 2, see NOUN 1; "
        "to select one, give its lemma with --exact and --tag"
    )
    assert cli("sentences", path, "They", "--lemma").stderr == ""


def test_a_pipe_is_not_told_which_lemma_was_taken(ambiguous_store, cli):
    result = cli("sentences", ambiguous_store.path, "saw", "--lemma")
    assert len(result.stdout.splitlines()) == 4
    assert result.stderr == ""


def test_a_sketch_lists_the_lexemes_of_the_typed_spelling_first(ambiguous_store, cli, terminal):
    result = cli("sketch", ambiguous_store.path, "saw")
    assert "also   saw NOUN 2, NOUN 1" in result.stdout.splitlines()
    assert "taken as" not in result.stderr


def test_an_analogy_does_not_name_lemmas_that_are_unambiguous(cli, terminal, tmp_path):
    with hdstore.create(tmp_path / "text.hd", 64, language="en") as store:
        store.add("Shoes and socks lay there. Mosses and ferns grow here.", format="text")
    result = cli("analogy", store.path, "shoes", "socks", "mosses")
    assert "ferns" in result.stdout and "taken as" not in result.stderr
