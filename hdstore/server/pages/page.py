"""`Page` runs the queries of one request for an HTML page. `register_page` declares a page."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from typing import Any, Generic, NamedTuple, TypeVar, get_origin

from pydantic import ValidationError

from hdstore.errors import HdstoreError
from hdstore.server.backend import Backend
from hdstore.server.caching import memoize_value
from hdstore.server.endpoints import Endpoint, Query
from hdstore.server.errors import make_validation_error
from hdstore.server.progress import discard_notices
from hdstore.server.state import PageState, State
from hdstore.store import Store
from hdstore.store.empty_results import EmptyCause

Result = TypeVar("Result")
OtherState = TypeVar("OtherState", bound=PageState)
Context = dict[str, Any]  # the variables of a template
Handler = TypeVar("Handler", bound=Callable[[Any], Context | PageState])


class WiderQuery(NamedTuple):
    """A page's state without some of its conditions."""

    removed: str  # the labels of those conditions
    state: PageState
    row_count: int | None


class QueryOutcome(NamedTuple):
    """The validated query of an endpoint with its result, or else an error."""

    query: Any = None
    result: Any = None
    error: HdstoreError | None = None
    wider_queries: Sequence[WiderQuery] = ()


class Page(Generic[State]):
    def __init__(self, state: State, backend: Backend, endpoints: Mapping[str, Endpoint]) -> None:
        self.state = state
        self.endpoints = endpoints
        self._backend = backend

    def with_state(self, state: OtherState) -> Page[OtherState]:
        return Page(state, self._backend, self.endpoints)

    def call_store(self, function: Callable[[Store], Result]) -> Result:
        """Make a call that takes no unvalidated argument. Its error is that of the whole page."""
        return self._backend.call_store(lambda: function(self._backend.store))

    def memoize(self, name: str, compute: Callable[[], Result]) -> Result:
        """Return `compute()`, which is kept under `name` until the next commit."""
        return memoize_value(self._backend.store, name, compute)

    def run_main_query(self, endpoint_name: str, /, **overrides: Any) -> QueryOutcome:
        """Query an endpoint with those fields of the state that it declares. Its error is that of the whole page."""
        outcome = self.run_linked_query(endpoint_name, self.state, **overrides)
        if outcome.error:
            raise outcome.error
        return outcome

    def run_listing_query(self, endpoint_name: str, /, **overrides: Any) -> QueryOutcome:
        """Like `run_main_query`, but an empty result also gets the wider queries that have rows."""
        outcome = self.run_main_query(endpoint_name, **overrides)
        if outcome.result:
            return outcome
        with discard_notices():  # those of the wider queries do not concern this one
            causes = self.endpoints[endpoint_name].explain_empty_result(self._backend, outcome.query, outcome.result)
        return outcome._replace(wider_queries=[self._widen_query(cause) for cause in causes])

    def run_linked_query(self, endpoint_name: str, state: PageState, /, **overrides: Any) -> QueryOutcome:
        """Query an endpoint with the fields of `state`, for a card that previews that page. An error is returned."""
        fields = self.endpoints[endpoint_name].model.model_fields
        arguments = {name: value for name, value in state if name in fields} | overrides
        return self.run_card_query(endpoint_name, **arguments)

    def build_query(self, endpoint_name: str, /, **arguments: Any) -> Query:
        """Validate the arguments of an endpoint, by default in the page's subcorpus.

        None stands for a parameter's default, and one value for a list of it.
        """
        model = self.endpoints[endpoint_name].model
        fields = model.model_fields
        subcorpus = {name: values for name, values in self.state.subcorpus._asdict().items() if name in fields}
        values = {
            name: [value] if isinstance(value, str) and get_origin(fields[name].annotation) is tuple else value
            for name, value in (subcorpus | arguments).items()
            if value is not None
        }
        try:
            return model(**values)
        except ValidationError as error:
            raise make_validation_error(error.errors()) from None

    def run_card_query(self, endpoint_name: str, /, **arguments: Any) -> QueryOutcome:
        """Run the query of `build_query`. An error is returned, unless it ends the request."""
        try:
            query = self.build_query(endpoint_name, **arguments)
            return QueryOutcome(query, self.endpoints[endpoint_name].run_query(self._backend, query))
        except HdstoreError as error:
            if error.code in ("query_timeout", "query_cancelled"):
                raise
            return QueryOutcome(error=error)

    def _widen_query(self, cause: EmptyCause) -> WiderQuery:
        names = ["value" if name == "group" else name for name in cause.parameters]
        state = self.state.update(**dict.fromkeys(names))
        labels = dict.fromkeys(map(self.state.describe_field, names))
        keeps_sense = state.parameters.get("sense") == self.state.parameters.get("sense")
        return WiderQuery(" and ".join(labels), state, cause.count if keeps_sense else None)


class PageRoute(NamedTuple):
    handler: Callable[[Any], Context | PageState]
    template: str


PAGE_ROUTES: dict[type[PageState], PageRoute] = {}


def register_page(state_type: type[PageState], template: str) -> Callable[[Handler], Handler]:
    """Serve `state_type.path`. The handler returns the variables of `template`, or a state to redirect to.

    If it raises `HdstoreError`, the template is rendered without those variables and without its block `content`.
    """

    def register_handler(handler: Handler) -> Handler:
        PAGE_ROUTES[state_type] = PageRoute(handler, template)
        return handler

    return register_handler
