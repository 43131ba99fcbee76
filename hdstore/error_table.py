"""What each error code means to each interface: the remedy in its terms, and the HTTP status.

A `raise` gives only a message, a code and values. A code without a row has no hint.
"""

import re
import shlex
from collections.abc import Callable, Mapping, Sequence
from typing import Any, NamedTuple

_EXAMPLE_PIPELINE = "en_core_web_sm"
_PIPELINES_BY_LANGUAGE = {
    code: f"{code}_core_{'web' if code in ('en', 'zh') else 'news'}_sm"
    for code in re.findall(r"\w+", "ca da de el en es fi fr hr it ja ko lt mk nb nl pl pt ro ru sl sv uk zh")
} | {"no": "nb_core_news_sm"}
_PUBLISHED_PIPELINE = re.compile(r"[a-z]{2}_(core|dep)_(web|news)_(sm|md|lg|trf)")
_NAME_ROW_FULLY = "give the table a column `document` for the id, and a column `file` for its source"

Values = Mapping[str, Any]


class Invocation(NamedTuple):
    """The command that failed. `arguments` is keyed by parameter name."""

    command: str
    store_path: str
    arguments: Mapping[str, Any]


class ErrorEntry(NamedTuple):
    """A hint is a text, or a function of the error's values that returns a text or None."""

    python: str | Callable[[Values], str | None] | None = None
    command: str | Callable[[Values, Invocation], str | None] | None = None
    site: str = ""
    title: str = "The request could not be answered"  # of the site's error page
    status: int | None = None  # of HTTP; by default it follows from the error's class


def format_python_hint(code: str, values: Values) -> str | None:
    hint = get_error_entry(code).python
    return hint(values) if callable(hint) else hint


def format_command_hint(code: str, values: Values, invocation: Invocation) -> str | None:
    hint = get_error_entry(code).command
    return hint(values, invocation) if callable(hint) else hint


def get_error_entry(code: str) -> ErrorEntry:
    return ERROR_TABLE.get(code, ErrorEntry())


def format_command(name: str, *arguments: object, options: Sequence[str] = ()) -> str:
    """Return a shell command line that runs as printed, even if an argument starts with a dash."""
    words = list(map(str, arguments))
    has_dash = any(word.startswith("-") and word != "-" for word in words)
    return shlex.join(["hdstore", name, *([*options, "--", *words] if has_dash else [*words, *options])])


def _can_skip(invocation: Invocation) -> bool:
    return invocation.arguments.get("skip_bad") is False


def _suggest_skipping(values: Values, invocation: Invocation) -> str | None:
    return "pass --skip-bad to store the valid sentences and list the broken ones" if _can_skip(invocation) else None


def _suggest_encoding(values: Values, invocation: Invocation) -> str | None:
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


def choose_pipeline_name(values: Values) -> str | None:
    """Return the published spaCy pipeline that suits an error's `pipeline`, `parser` or `language`, if one does."""
    recorded_name = (values.get("parser") or "").partition(" ")[0]
    for name in (values.get("pipeline") or "", recorded_name):
        if _PUBLISHED_PIPELINE.fullmatch(name):
            return name
    language = recorded_name.partition("_")[0] or values.get("language")
    return _PIPELINES_BY_LANGUAGE.get(language) if language else _EXAMPLE_PIPELINE


def _format_pipeline_hint(values: Values, argument_template: str) -> str:
    name = choose_pipeline_name(values)
    install = 'run pip install ".[text]" in the hdstore checkout'
    if not name:
        return f"{install}, then pass a spaCy pipeline for the store's language: {argument_template.format('MODEL')}"
    steps = f"{install} and python -m spacy download {name}, then pass {argument_template.format(name)}"
    if values.get("parser") and not values["parser"].startswith(f"{name} "):
        return f"pass its directory with {argument_template.format('DIRECTORY')}, or {steps}"
    return f"to parse the text, {steps}"


def _suggest_pipeline(values: Values, invocation: Invocation) -> str | None:
    if "parse" not in invocation.arguments:
        return None
    hint = _format_pipeline_hint(values, "--parse {}")
    return f"{hint}; to store it unparsed, pass --format text --mix" if invocation.command == "import" else hint


def _suggest_download(values: Values, invocation: Invocation | None = None) -> str:
    name = choose_pipeline_name(values)
    return f"install it{f', as in python -m spacy download {name}' if name else ''}, or give its directory"


def _suggest_other_store(values: Values, invocation: Invocation) -> str:
    hint = "use another store, or pass --mix"
    if values.get("stored_schemes") == ["linear"] and invocation.arguments.get("parse"):
        return f"{hint}; to parse the whole store, import all of its files with --parse and --replace"
    return hint


def _suggest_html_option(values: Values, invocation: Invocation) -> str | None:
    is_applicable = values.get("format") == "HTML" and "strip_html" in invocation.arguments
    return "to read its text, pass --strip-html" if is_applicable else None


def _suggest_reimport(values: Values, invocation: Invocation) -> str:
    command = format_command("import", invocation.store_path, "FILES", options=["--parse", "PIPELINE", "--replace"])
    return f"parse it with a spaCy pipeline such as {_EXAMPLE_PIPELINE}: {command}"


def _suggest_repair(values: Values, invocation: Invocation) -> str | None:
    return f"rebuild it from the sentences with: {format_command('verify', values['path'], options=['--repair'])}"


def _suggest_replacement(values: Values, invocation: Invocation) -> str | None:
    command = format_command("remove", values["path"], *values["names"])
    return f"import the file again with --replace, restore a backup, or run: {command}"


def _suggest_source_list(values: Values, invocation: Invocation) -> str | None:
    command = "documents" if invocation.command == "set-metadata" else "sources"
    return None if values["close"] else f"{format_command(command, invocation.store_path)} lists them"


def _suggest_default_method(values: Values, invocation: Invocation) -> str | None:
    command = format_command("analogy", invocation.store_path, *values["words"])
    return f"the default method needs no link: {command}"


def _suggest_guess(values: Values, invocation: Invocation) -> str | None:
    return None if invocation.arguments.get("guess") else "similar --guess estimates a rare word"


def _suggest_smaller_result(values: Values, invocation: Invocation) -> str:
    can_page = "max_count" in values and not any(map(invocation.arguments.get, ("sort", "sample", "best")))
    return f"narrow the query, {'pass --limit, ' * can_page}or raise --memory"


def _suggest_smaller_python_result(values: Values) -> str:
    if "max_count" in values:
        return "narrow the query, or pass a limit without sort or sample"
    return "narrow the query, or open the store with a larger memory"


def _suggest_python_encoding(values: Values) -> str:
    return f"read this file alone with its own encoding, such as encoding={values['suggested_encoding']!r}"


def _suggest_vector_method(values: Values) -> str | None:
    return "use get_vector for thesaurus vectors, or cleanup for memory vectors" if values["is_memory_vector"] else None


ERROR_TABLE = {
    # Stores
    "no_store": ErrorEntry("create one with hdstore.create", "create one with hdstore init or hdstore import"),
    "lock_timeout": ErrorEntry("try again, or pass a larger timeout", "try again, or raise --timeout"),
    "memory_limit": ErrorEntry("pass a larger memory", "raise --memory"),
    "damaged": ErrorEntry("rebuild it from the sentences with verify(repair=True)", _suggest_repair),
    "damaged_sentences": ErrorEntry(
        "import the file again with replace=True, restore a backup, or remove the source", _suggest_replacement
    ),
    # Input
    "parse_error": ErrorEntry(command=_suggest_skipping),
    "undecodable": ErrorEntry(_suggest_python_encoding, _suggest_encoding),
    "not_a_regular_file": ErrorEntry("use import_stream", "to import a stream, give - and --name"),
    "not_a_tree": ErrorEntry('if it is plain text, pass format="text"', "if it is plain text, pass --format text"),
    "missing_text_field": ErrorEntry("name the field to parse with text_field", "name the field with --text-field"),
    "needs_pipeline": ErrorEntry(lambda values: _format_pipeline_hint(values, 'parse="{}"'), _suggest_pipeline),
    "pipeline_not_found": ErrorEntry(_suggest_download, _suggest_download),
    "unsupported_format": ErrorEntry(command=_suggest_html_option),
    "name_mismatch": ErrorEntry(
        "change metadata_from, or import that file separately", "change --metadata-from, or import that file separately"
    ),
    "parser_crashed": ErrorEntry("pass fewer workers", "lower --workers"),
    "missing_extra": ErrorEntry(status=501),
    # Sources
    "feed_scheme": ErrorEntry("use another name, and pass mix=True", "use another --name, and pass --mix"),
    "mixed_schemes": ErrorEntry("use another store, or pass mix=True", _suggest_other_store),
    "stored_as_plain_text": ErrorEntry("pass replace=True to parse it", "pass --replace to parse it"),
    "plain_text_remains": ErrorEntry(
        "add them to the inputs, remove them, or pass mix=True", "add them to the inputs, remove them, or pass --mix"
    ),
    "name_conflict": ErrorEntry("pass prefix= to distinguish them", "pass --prefix to distinguish them"),
    "name_is_feed": ErrorEntry(command="pass --name"),
    "source_changed": ErrorEntry("pass replace=True to read it again", "pass --replace to read it again"),
    "unknown_source": ErrorEntry(
        lambda values: None if values.get("close") else "sources() lists them", _suggest_source_list, status=404
    ),
    # Documents
    "unknown_document": ErrorEntry(title="There is no such document", status=404),
    "ambiguous_document": ErrorEntry("pass source", "pass --source"),
    "ambiguous_target": ErrorEntry(
        "name a source by its full path, or pass the id as document",
        "name a source by its full path, or pass --document",
    ),
    "nothing_selected": ErrorEntry("pass ids or where; remove takes a whole source", "give an ID or --where"),
    "missing_id_field": ErrorEntry("name the field with id_field", "name the field with --id-field"),
    # Metadata tables
    "ambiguous_column": ErrorEntry("name one with id_column", "name one with --id-column"),
    "missing_column": ErrorEntry("name one with id_column", "name one with --id-column"),
    "unknown_table_row": ErrorEntry(
        "pass skip_unknown=True to skip such rows", "pass --skip-unknown to skip such rows"
    ),
    "ambiguous_table_row": ErrorEntry(_NAME_ROW_FULLY, _NAME_ROW_FULLY),
    # Queries
    "unknown_word": ErrorEntry(status=404),
    "unknown_sentence": ErrorEntry(
        site="The store has changed since this link was made. Search for the sentence again.",
        title="There is no such sentence",
        status=404,
    ),
    "too_little_text": ErrorEntry(
        "guess=True makes similar and get_vector estimate it",
        _suggest_guess,
        title="There is too little text",
        status=422,
    ),
    "too_few_occurrences": ErrorEntry(title="There is too little text", status=422),
    "unknown_sense": ErrorEntry("find_senses lists them", "the command senses lists them", status=404),
    "no_link": ErrorEntry(
        'the default method, "auto", needs no link',
        _suggest_default_method,
        "The method auto needs no link.",
        "Nothing links the first two words",
        422,
    ),
    "needs_parse": ErrorEntry(
        f'parse it with a spaCy pipeline: import_files(files, parse="{_EXAMPLE_PIPELINE}", replace=True)',
        _suggest_reimport,
        "Parse it with a spaCy pipeline: hdstore import STORE FILES --parse PIPELINE --replace",
        "This needs parsed text",
        422,
    ),
    "wrong_dimensions": ErrorEntry(_suggest_vector_method),
    "no_focus": ErrorEntry("pass where or source", "pass --where or --source"),
    "no_shared_words": ErrorEntry(
        "select more text, or pass a lower min_count",
        "select more text, or lower --min-count",
        title="There is too little text",
        status=422,
    ),
    "no_time_key": ErrorEntry(
        "assign one with set_metadata or metadata_from, or pass a key of the sentences as by",
        "assign one with set-metadata or import --metadata-from, or give a key of the sentences with --by",
    ),
    "ambiguous_time_key": ErrorEntry("name one with by", "name one with --by"),
    "too_many_periods": ErrorEntry("pass a larger step, or where", "raise --step, or pass --where"),
    "nothing_to_compare": ErrorEntry(
        "pass b, or where and where_b", "give two words, or one word with --where and --where-b"
    ),
    "path_sketch_option": ErrorEntry(command="omit --paths and --moves, or --with and --sense"),
    "query_timeout": ErrorEntry(
        "narrow it, or pass a larger timeout",
        "narrow it, or raise --timeout",
        "Make it more specific, or select a smaller subcorpus.",
        "The query took too long",
        504,
    ),
    "query_cancelled": ErrorEntry(title="The query was cancelled", status=503),
    "result_too_large": ErrorEntry(_suggest_smaller_python_result, _suggest_smaller_result, status=422),
    "stale_result": ErrorEntry("run the query again", "run the command again"),
    # The server
    "port_in_use": ErrorEntry(command="pass another --port, or --port 0 for any free one"),
    "invalid_host": ErrorEntry(status=400),
    "invalid_token": ErrorEntry(status=401),
    "not_found": ErrorEntry(title="There is no such page", status=404),
    "method_not_allowed": ErrorEntry(status=405),
    "length_required": ErrorEntry(status=411),
    "body_too_large": ErrorEntry(status=413),
    "url_too_long": ErrorEntry(status=414),
    "internal_error": ErrorEntry(status=500),
    "index_building": ErrorEntry(status=503),
}
