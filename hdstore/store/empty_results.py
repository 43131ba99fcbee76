"""Finds the arguments that made a query's result empty, by running the query again without them."""

from collections.abc import Callable, Mapping
from contextlib import suppress
from typing import Any, NamedTuple

from hdstore.cancellation import CancelScope, check_cancelled
from hdstore.errors import HdstoreError
from hdstore.parameters import get_declaration
from hdstore.results.listing import BaseListing

_TIMEOUT_SECONDS = 5.0  # for all reruns together

# The parameters that only remove rows, each with the value that removes none.
_NEUTRAL_VALUES: dict[str, Any] = {
    **dict.fromkeys(["tag", "partner_tag", "role", "partner", "form", "path", "pattern", "group", "max_count"]),
    **dict.fromkeys(["where", "source", "where_b", "source_b"]),
    "min_count": 1,
    "outside": False,
}


class EmptyCause(NamedTuple):
    """Without all of `parameters`, the query has a result."""

    parameters: tuple[str, ...]
    count: int | None  # type: ignore[assignment]  # of its rows or matches; None for a ranking, which has no total


def explain_empty_result(method: Callable[..., Any], arguments: Mapping[str, Any], result: Any) -> list[EmptyCause]:
    """Return each filter that alone empties `result`, which is `method(**arguments)`; failing that, all together.

    The list is empty if the result has rows, or if it has none without the filters either.
    """
    if not _is_empty(result):
        return []
    if isinstance(result, BaseListing) and arguments.get("offset") and result.total:
        return [EmptyCause(("offset",), result.total)]
    defaults = {parameter.name: parameter.default for parameter in get_declaration(method).parameters}
    names = [
        name for name, value in _NEUTRAL_VALUES.items() if arguments.get(name) not in (value, None, "", (), [], {})
    ]
    paging = {name: value for name, value in (("limit", 1), ("offset", 0), ("sample", None)) if name in defaults}
    scope = CancelScope(_TIMEOUT_SECONDS)

    def find_causes(parameters: tuple[str, ...]) -> list[EmptyCause]:
        with suppress(HdstoreError), scope:  # such as keywords without their subcorpus
            other = method(**{**arguments, **paging, **{name: _NEUTRAL_VALUES[name] for name in parameters}})
            if not _is_empty(other):
                count = other if isinstance(other, int) else other.total if "limit" in defaults else None
                return [EmptyCause(parameters, count)]
        check_cancelled()
        return []

    causes = [cause for name in names for cause in find_causes((name,))]
    return causes or (find_causes(tuple(names)) if len(names) > 1 else [])


def _is_empty(result: Any) -> bool:
    return not result and (isinstance(result, BaseListing) or type(result) is int)
