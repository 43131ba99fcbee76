"""The server's own errors, and the HTTP status and JSON form of every error."""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from http import HTTPStatus
from typing import Any

from hdstore.error_table import get_error_entry
from hdstore.errors import ArgumentError, BusyError, FileError, HdstoreError, StoreError

_CAUSE_BY_ERROR_TYPE = {
    "extra_forbidden": "unknown parameter",
    "missing": "a value is required",
    "int_parsing": "expected an integer",
    "float_parsing": "expected a number",
    "bool_parsing": "expected true or false",
    "literal_error": "expected {expected}",
    "greater_than_equal": "must be at least {ge:,}",
    "less_than_equal": "must be at most {le:,}",
    "string_too_long": "must have at most {max_length:,} characters",
    "too_long": "must have at most {max_length:,} values",
}


def get_http_status(error: HdstoreError) -> HTTPStatus:
    if status := get_error_entry(error.code).status:
        return HTTPStatus(status)
    if isinstance(error, BusyError):
        return HTTPStatus.SERVICE_UNAVAILABLE
    return HTTPStatus.INTERNAL_SERVER_ERROR if isinstance(error, StoreError | FileError) else HTTPStatus.BAD_REQUEST


def get_error_headers(error: HdstoreError) -> dict[str, str]:
    """Return the headers that the error's status calls for."""
    headers_by_status = {
        HTTPStatus.UNAUTHORIZED: {"WWW-Authenticate": "Bearer"},
        HTTPStatus.METHOD_NOT_ALLOWED: {"Allow": error.values.get("allowed", "GET")},
        HTTPStatus.SERVICE_UNAVAILABLE: {"Retry-After": "2"},
    }
    return headers_by_status.get(get_http_status(error), {})


def describe_error(error: HdstoreError) -> dict[str, Any]:
    return {"error": error.values | {"code": error.code, "message": error.message}}


def make_timeout_error(timeout: float) -> HdstoreError:
    return HdstoreError(f"the request exceeded the timeout of {timeout:g} s", "query_timeout", timeout=timeout)


def make_validation_error(details: Iterable[Mapping[str, Any]]) -> ArgumentError:
    """Convert the first of pydantic's error details."""
    detail = next(iter(details))
    names = [part for part in detail["loc"] if isinstance(part, str) and part not in ("query", "body")]
    name = names[0] if names else "the request body"
    cause = detail["msg"][0].lower() + detail["msg"][1:]
    if template := _CAUSE_BY_ERROR_TYPE.get(detail["type"]):
        cause = template.format_map(detail.get("ctx", {}))
    return ArgumentError(f"{name}: {cause}", parameter=name, cause=cause)
