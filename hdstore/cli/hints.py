"""The command-line remedy for each error code. Command modules may register hints for their own codes."""

import shlex
from collections.abc import Callable, Mapping, Sequence
from typing import Any, NamedTuple

from hdstore.errors import HdstoreError


class Invocation(NamedTuple):
    """The command that failed. `arguments` is keyed by the parameter names of its handler."""

    command: str
    store_path: str
    arguments: Mapping[str, Any]


Hint = Callable[[Mapping[str, Any], Invocation], str | None]

_EXAMPLE_PIPELINE = "en_core_web_sm"
_DOWNLOAD_COMMAND = f"python -m spacy download {_EXAMPLE_PIPELINE}"

HINTS: dict[str, str | Hint] = {
    "feed_scheme": "use another --name, and pass --mix",
    "lock_timeout": "try again, or raise --timeout",
    "memory_limit": "raise --memory",
    "mixed_schemes": "use another store, or pass --mix",
    "name_conflict": "pass --prefix to distinguish them",
    "name_is_feed": "pass --name",
    "no_store": "create one with hdstore init or hdstore import",
    "not_a_regular_file": "to import a stream, give - and --name",
    "parser_crashed": "lower --workers",
    "source_changed": "pass --replace to read it again",
    "missing_text_field": "name the field with --text-field",
    "pipeline_not_found": f"install it, as in {_DOWNLOAD_COMMAND}, or give its directory",
}


def register_hint(*codes: str) -> Callable[[Hint], Hint]:
    """Register a function from `error.values` and the invocation to a hint. For a constant text, assign to `HINTS`."""

    def register_function(function: Hint) -> Hint:
        HINTS.update(dict.fromkeys(codes, function))
        return function

    return register_function


def format_command(name: str, *arguments: object, options: Sequence[str] = ()) -> str:
    """Return a shell command line that runs as printed, even if an argument starts with a dash."""
    words = list(map(str, arguments))
    has_dash = any(word.startswith("-") and word != "-" for word in words)
    return shlex.join(["hdstore", name, *([*options, "--", *words] if has_dash else [*words, *options])])


def format_error(error: BaseException, invocation: Invocation) -> str:
    """Return the error's message, followed by its command-line hint."""
    if isinstance(error, MemoryError):
        return "out of memory; try a lower --memory"
    if not isinstance(error, HdstoreError):
        return str(error)
    hint = HINTS.get(error.code)
    text = hint(error.values, invocation) if callable(hint) else hint
    return f"{error.message}; {text}" if text else error.message


def _can_skip(invocation: Invocation) -> bool:
    return invocation.arguments.get("skip_bad") is False


@register_hint("parse_error")
def _suggest_skipping(values: Mapping[str, Any], invocation: Invocation) -> str | None:
    return "pass --skip-bad to store the valid trees and list the broken ones" if _can_skip(invocation) else None


@register_hint("undecodable")
def _suggest_encoding(values: Mapping[str, Any], invocation: Invocation) -> str | None:
    """One --encoding applies to every input, so the suggested import has exactly one."""
    encoding = values["suggested_encoding"]
    path = values.get("path")
    arguments = invocation.arguments
    if invocation.command == "import" and values["source"] == arguments.get("stop_words"):
        options = ["--stop-words", values["source"], "--encoding", encoding]
        return f"save it as UTF-8, or first run: {format_command('init', invocation.store_path, options=options)}"
    if invocation.command != "import" or "-" in arguments["paths"]:
        return f"pass its encoding, such as --encoding {encoding}"
    options = ["--encoding", encoding]
    for name, value in arguments.items():
        if name not in ("paths", "encoding", "skip_bad", "scheduler") and value is not None and value is not False:
            flag = "--" + name.replace("_", "-")
            for item in value if isinstance(value, list | tuple) else [value]:
                options += [flag] if item is True else [flag, str(item)]
    path = str(path or values["source"])
    is_archive_member = values["source"].startswith(f"{path}/")
    action = "extract this file and import it alone" if is_archive_member else "import this file alone"
    command = format_command("import", invocation.store_path, "FILE" if is_archive_member else path, options=options)
    skip = "pass --skip-bad to skip it, or " if _can_skip(invocation) else ""
    return f"{skip}{action} with its own encoding, for example: {command}"


@register_hint("needs_pipeline")
def _suggest_pipeline(values: Mapping[str, Any], invocation: Invocation) -> str | None:
    if "parse" not in invocation.arguments:
        return None
    return (
        f'to parse raw text, run pip install ".[text]" in the hdstore checkout and {_DOWNLOAD_COMMAND}, '
        f"then pass --parse {_EXAMPLE_PIPELINE}"
    )


@register_hint("damaged")
def _suggest_repair(values: Mapping[str, Any], invocation: Invocation) -> str | None:
    return f"rebuild it from the sentences with: {format_command('verify', values['path'], options=['--repair'])}"


@register_hint("damaged_sentences")
def _suggest_replacement(values: Mapping[str, Any], invocation: Invocation) -> str | None:
    command = format_command("remove", values["path"], *values["names"])
    return f"import the file again with --replace, restore a backup, or run: {command}"


@register_hint("unknown_source")
def _suggest_source_list(values: Mapping[str, Any], invocation: Invocation) -> str | None:
    command = "documents" if invocation.command == "set-metadata" else "sources"
    return None if values["close"] else f"{format_command(command, invocation.store_path)} lists them"


@register_hint("no_link")
def _suggest_default_method(values: Mapping[str, Any], invocation: Invocation) -> str | None:
    command = format_command("analogy", invocation.store_path, *values["words"])
    return f"the default method needs no link: {command}"


@register_hint("too_little_text")
def _suggest_guess(values: Mapping[str, Any], invocation: Invocation) -> str | None:
    return None if invocation.arguments.get("guess") else "similar --guess estimates a word from its spelling"
