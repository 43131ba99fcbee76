"""The arguments and options that several commands accept."""

from typing import Annotated

from typer import Argument, BadParameter, Option

from hdstore.cli.output import TERMINAL_ROW_LIMIT
from hdstore.errors import ArgumentError
from hdstore.resources import DEFAULT_MEMORY, DEFAULT_TIMEOUT, parse_size


def parse_key_values(pairs: list[str] | None, flag: str) -> dict[str, list[str]]:
    """Group KEY=VALUE arguments by key. `flag` names their option in a usage error."""
    values_by_key: dict[str, list[str]] = {}
    for pair in pairs or ():
        key, separator, value = pair.partition("=")
        if not (separator and key.strip()):
            raise BadParameter(f"expected KEY=VALUE, not {pair!r}", param_hint=flag)
        values_by_key.setdefault(key.strip(), []).append(value.strip())
    return values_by_key


def parse_where(pairs: list[str] | None, flag: str = "--where") -> dict[str, str | list[str]] | None:
    """Convert a `Where` option to the `where` argument of `Store`. A repeated key gets a list of alternatives."""
    values_by_key = parse_key_values(pairs, flag)
    return {key: values if len(values) > 1 else values[0] for key, values in values_by_key.items()} or None


def parse_metadata(pairs: list[str] | None, flag: str = "--metadata") -> dict[str, str] | None:
    """Convert KEY=VALUE arguments to a dictionary. A key may have only one value."""
    values_by_key = parse_key_values(pairs, flag)
    for key, values in values_by_key.items():
        if len(set(values)) > 1:
            raise BadParameter(f"the key {key!r} has {len(values)} values", param_hint=flag)
    return {key: values[0] for key, values in values_by_key.items()} or None


def _parse_memory(text: str) -> int:
    try:
        return parse_size(text)
    except ArgumentError as error:
        raise BadParameter(error.message) from None


Word = Annotated[str, Argument(help="A word. Put -- before one that starts with a dash.")]
Pattern = Annotated[str | None, Argument(help="A wildcard pattern: * matches any text, and ? one character.")]
Tree = Annotated[str, Argument(help="A bracketed tree, CoNLL-U rows or plain text; - reads standard input.")]

AnswerCount = Annotated[int, Option("-k", min=1, help="The number of answers.")]
_LIMIT_HELP = f"The maximum number of rows; 0 for all. The default on a terminal is {TERMINAL_ROW_LIMIT}."
Limit = Annotated[int | None, Option("--limit", "-n", min=0, help=_LIMIT_HELP)]
Offset = Annotated[int, Option("--offset", min=0, help="The number of rows to skip.")]
MinCount = Annotated[int, Option(min=1, help="The minimum frequency.")]
WordTag = Annotated[str | None, Option(help="Only occurrences of the word that have this tag.")]
Lemma = Annotated[bool, Option("--lemma", help="Use lemmas instead of word forms.")]
Sources = Annotated[
    list[str] | None,
    Option("--source", metavar="SOURCE", help="Only this source, file, directory or glob. Repeatable."),
]
Where = Annotated[
    list[str] | None,
    Option("--where", metavar="KEY=VALUE", help="Only text with this metadata. Repeat a key to give alternatives."),
]
Why = Annotated[bool, Option("--why", help="Show the evidence.")]
Mix = Annotated[bool, Option("--mix", help="Allow constituency and dependency trees in one store.")]
Encoding = Annotated[str, Option(help="The encoding of the input.")]
Pipeline = Annotated[str | None, Option("--parse", metavar="MODEL", help="Parse raw text with this spaCy pipeline.")]

Json = Annotated[bool, Option("--json", help="Write JSON.")]
Csv = Annotated[bool, Option("--csv", help="Write CSV.")]
Workers = Annotated[int | None, Option(min=1, help="The thread count.", show_default="every usable core")]
Memory = Annotated[
    int | None, Option(parser=_parse_memory, metavar="SIZE", help="The memory budget.", show_default=DEFAULT_MEMORY)
]
Timeout = Annotated[
    float | None, Option(min=0, help="Seconds to wait for another writer.", show_default=f"{DEFAULT_TIMEOUT:g}")
]
