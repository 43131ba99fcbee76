"""Recognizes a plain search that was written in another tool's syntax, and gives the search that was meant."""

from __future__ import annotations

import re

_QUOTED = re.compile(r"""["“„«'‘](.*\w.*)["”“»'’]""")
_CQL_TOKEN = re.compile(r"\[([^\[\]]*)\]")
_CQL_TEST = re.compile(r"""\s*(\w+)\s*(!?=)\s*["']([^"']*)["']\s*""")
_CQL_ATTRIBUTES = {"word": "form", "tag": "xpos", "pos": "upos"}
_REGEX_SYNTAX = re.compile(r"\.[*+?]|\w\|\w|\[[^\]]+\]|\\[wd]|^\^\w|\w\$$|\w\+$|\(.+\)[?*]")


def suggest_search(text: str) -> str | None:
    """Return advice for a search that found nothing, or None if its syntax is not recognized."""
    text = text.strip()
    if match := _QUOTED.fullmatch(text):
        return f"a phrase needs no quotation marks: search for {match[1]}"
    if request := _translate_cql(text):
        return f"a search is not CQL: use the request {request}"
    if not _REGEX_SYNTAX.search(text):
        return None
    wildcards = text.removeprefix("^").removesuffix("$").replace(".*", "*").replace(".+", "?*")
    if not _REGEX_SYNTAX.search(wildcards):
        return f"a search has wildcards, not regular expressions: search for {wildcards}"
    request = _format_request(["form=/{}/i".format(word.replace("/", r"\/")) for word in text.split()])
    return f"a search is not a regular expression: use the request {request}"


def _translate_cql(text: str) -> str | None:
    """Translate a sequence of tokens such as [lemma="eat" & tag="V.*"] [] to a Grew request."""
    if "=" not in text or _CQL_TOKEN.sub("", text).strip():
        return None
    nodes = []
    for token in _CQL_TOKEN.findall(text):
        tests = []
        for test in token.split("&") if token.strip() else ():
            if not (match := _CQL_TEST.fullmatch(test)):
                return None
            key, operator, value = match.groups()
            value = f'"{value}"' if re.fullmatch(r"[\w-]+", value) else "/{}/".format(value.replace("/", r"\/"))
            tests.append(f"{_CQL_ATTRIBUTES.get(key, key)}{'=' if operator == '=' else '<>'}{value}")
        nodes.append(", ".join(tests))
    return _format_request(nodes)


def _format_request(nodes: list[str]) -> str:
    """Return a request for adjacent tokens, each with the tests of one of `nodes`."""
    clauses = [f"W{number} [{tests}]" for number, tests in enumerate(nodes, 1)]
    clauses += [f"W{number} < W{number + 1}" for number in range(1, len(nodes))]
    return f"pattern {{ {'; '.join(clauses)} }}"
