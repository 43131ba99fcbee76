"""The URL and the file name of a query's CSV download."""

from __future__ import annotations

import re
from urllib.parse import quote

from hdstore.server.endpoints import Query
from hdstore.server.text import get_base_name
from hdstore.server.urls import format_api_url, list_parameter_pairs

_MAX_PART_LENGTH = 40
_MAX_STEM_BYTES = 200  # file systems allow 255
_UNSAFE_RUN = re.compile(r"[^\w=.+]+")
_BARE_PARAMETERS = ("word", "a", "b", "c", "tag", "request", "pattern", "where", "source", "value", "document")
_UNNAMED_PARAMETERS = ("exact", "line", "checksum", "conllu")
_OPERATOR_NAMES = {"!=": " not ", "<=": " le ", ">=": " ge ", "<": " lt ", ">": " gt ", "*": " any "}


def build_csv_url(query: Query) -> str:
    """Return the URL of all the query's rows, whichever of them a page shows."""
    parameters = query.model_dump(exclude_defaults=True, exclude={"limit", "offset"})
    return format_api_url(f"/api/{query.endpoint_name}.csv", parameters)


def format_file_name(query: Query) -> str:
    """Name a download by its endpoint, words, subcorpus and options, as in sketch-go-VERB-genre=news.csv."""
    parameters = query.model_dump(exclude_defaults=True, exclude=set(_UNNAMED_PARAMETERS))
    pairs = sorted(list_parameter_pairs(parameters), key=lambda pair: pair[0] not in _BARE_PARAMETERS)
    stem = "-".join(filter(None, [query.endpoint_name, *(_format_part(*pair) for pair in pairs)]))
    return stem.encode()[:_MAX_STEM_BYTES].decode(errors="ignore") + ".csv"


def format_disposition(file_name: str) -> str:
    """Return the header Content-Disposition. The ASCII name is for clients without RFC 6266."""
    ascii_name = re.sub(r"[^ -~]+", "_", file_name)
    return f"attachment; filename=\"{ascii_name}\"; filename*=UTF-8''{quote(file_name, safe='')}"


def _format_part(name: str, text: str) -> str:
    if "source" in name:
        text = get_base_name(text)
    if name != "request":
        text = re.sub(r"[!<>]=|[<>*]", lambda match: _OPERATOR_NAMES[match[0]], text)
    if name not in _BARE_PARAMETERS:
        text = name if text == "true" else f"{name}={text}"
    return _UNSAFE_RUN.sub("_", text)[:_MAX_PART_LENGTH].strip("_")
