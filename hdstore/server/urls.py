"""Formats URLs. Words are always query parameters, since a browser rewrites `..` and `/` in a path."""

from __future__ import annotations

import functools
from collections.abc import Mapping
from typing import Any
from urllib.parse import quote_plus

OPENAPI_URL = "/api/openapi.json"
_MAX_CACHED_LENGTH = 300


def format_parameter(value: Any) -> str:
    """Return the text of one value, in a URL or in a form."""
    if isinstance(value, float):
        return repr(value).removesuffix(".0")
    return "true" if value is True else str(value)


def list_parameter_pairs(parameters: Mapping[str, Any]) -> list[tuple[str, str]]:
    """Return (name, text) pairs. A list repeats its parameter. None and False are omitted."""
    return [
        (name, item if type(item) is str else format_parameter(item))
        for name, value in parameters.items()
        for item in (value if isinstance(value, (list, tuple)) else [value])
        if item is not None and item is not False
    ]


def format_url(path: str, parameters: Mapping[str, Any]) -> str:
    query = "&".join([f"{name}={_quote_text(text)}" for name, text in list_parameter_pairs(parameters)])
    return f"{path}?{query}" if query else path


def format_api_url(path: str, arguments: Mapping[str, Any]) -> str:
    """Unlike a page, an endpoint may have a parameter whose default is true, so False is not omitted."""
    return format_url(path, {name: "false" if value is False else value for name, value in arguments.items()})


def _quote_text(text: str) -> str:
    """A page has hundreds of links. Most of their values need no quoting, and the others recur."""
    if text.isascii() and text.isalnum():
        return text
    return _quote_short_text(text) if len(text) <= _MAX_CACHED_LENGTH else quote_plus(text)


@functools.lru_cache(4096)
def _quote_short_text(text: str) -> str:
    return quote_plus(text)
