"""Derives an HTTP endpoint from each function that `publish` gave one: its request model, and the call.

The type of a parameter selects its fields in the request. The pages and the API both query the store through these.
"""

from __future__ import annotations

import functools
import inspect
import operator
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from types import NoneType
from typing import Annotated, Any, ClassVar, Literal, NamedTuple, get_origin

import numpy as np
from numpy.typing import ArrayLike
from pydantic import BaseModel, ConfigDict, Field, create_model

from hdstore.errors import MAX_COUNT, ArgumentError, HdstoreError
from hdstore.metadata import Conditions, parse_conditions
from hdstore.parameters import Declaration, DeclaredParameter, Paths, Strings, get_declaration, list_declarations
from hdstore.results.listing import BaseListing, LazyListing, Listing
from hdstore.sentence import Sentence
from hdstore.server import queries
from hdstore.server.backend import Backend
from hdstore.server.limits import BOUNDS, MAX_SENTENCE_TOKENS, check_combined_limits, find_bound
from hdstore.server.source_names import resolve_sources
from hdstore.store import Store
from hdstore.store.base import Tree
from hdstore.store.empty_results import EmptyCause, explain_empty_result

_Text = Annotated[str, Field(max_length=BOUNDS[str].max)]
_REQUIRED = inspect.Parameter.empty


@dataclass(frozen=True)
class _Adaptation:
    """How an endpoint differs from the declaration of its method."""

    field_names: Mapping[str, str] = field(default_factory=dict)  # by parameter name
    defaults: Mapping[str, Any] = field(default_factory=dict)  # also for parameters that are not in the API
    field_types: Mapping[str, Any] = field(default_factory=dict)  # by parameter name; narrower than the declared ones
    returns_listing: bool = False  # although its return type does not say so
    accepts_vector: bool = False  # in place of its tree


_ADAPTATIONS = {
    "cleanup": _Adaptation(returns_listing=True),
    "document": _Adaptation(field_types={"id": str}),
    "group-occurrences": _Adaptation(defaults={"by": ()}),
    "search-sentences": _Adaptation(returns_listing=True, accepts_vector=True),
    "search-words": _Adaptation(returns_listing=True),  # a request has one vector, never a matrix
    "vectors": _Adaptation(field_names={"words": "word"}),
    "words": _Adaptation(defaults={"counts": True}),
}


class Query(BaseModel):
    """The validated fields of one request. Each endpoint creates its own subclass."""

    model_config = ConfigDict(extra="forbid", allow_inf_nan=False)
    endpoint_name: ClassVar[str]

    @classmethod
    def is_paged(cls) -> bool:
        return cls.model_fields.keys() >= {"limit", "offset"}


class _Binding(NamedTuple):
    """The fields of a request that stand for one parameter."""

    fields: dict[str, Any]  # the annotation of each
    convert: Callable[..., Any] = lambda store, value: value  # from the store and the fields' values to the argument
    needs_body: bool = False


class Endpoint:
    """A method of `Store`, or a function of `queries`, as the server offers it.

    The server supplies the parameters `store`, `backend`, `timeout` and `lazy` itself.
    """

    def __init__(self, function: Callable[..., Any], section: str) -> None:
        declaration = get_declaration(function)
        self.name = str(declaration.endpoint)
        self.section = section
        self.summary = " ".join(declaration.description.partition("\n\n")[0].split())
        self._function = function
        self._declaration = declaration
        self._signature = inspect.signature(function)
        self._adaptation = _ADAPTATIONS.get(self.name, _Adaptation())
        self._bindings = {
            parameter.name: _bind_parameter(self.name, parameter, self._adaptation)
            for parameter in declaration.list_parameters("api")
            if parameter.name != "timeout"
        }
        self.reads_store = "backend" not in self._signature.parameters
        self.has_rows = self._adaptation.returns_listing or _returns_listing(declaration)
        self.http_method = "POST" if any(binding.needs_body for binding in self._bindings.values()) else "GET"
        fields = {name: value for binding in self._bindings.values() for name, value in binding.fields.items()}
        model_name = f"{self.name.title().replace('-', '')}Query"
        self.model: type[Query] = create_model(model_name, __base__=Query, **fields)
        self.model.endpoint_name = self.name
        self.csv_model = self.model
        if self.model.is_paged():  # a download is streamed, so it needs no bound
            limit = Field(None, ge=1, le=MAX_COUNT, description="The maximum number of rows. By default, all.")
            self.csv_model = create_model(f"{model_name}Csv", __base__=self.model, limit=(int | None, limit))

    @property
    def path(self) -> str:
        return f"/api/{self.name}"

    def run_query(self, backend: Backend, query: Query, is_streamed: bool = False) -> Any:
        """Return the result with its total. Unless `is_streamed`, every row is loaded, so no error can follow."""
        check_combined_limits(vars(query) | ({"limit": 0} if is_streamed else {}))
        if not self.reads_store:
            return self._call_function(backend, query, is_streamed)
        return backend.call_store(lambda: _load_result(self._call_function(backend, query, is_streamed), is_streamed))

    def explain_empty_result(self, backend: Backend, query: Query, result: Any) -> list[EmptyCause]:
        """Return the parameters without which `query` has rows."""
        arguments = self._convert_arguments(backend, query, is_lazy=False)
        return backend.call_store(lambda: explain_empty_result(self._function, arguments, result))

    def _convert_arguments(self, backend: Backend, query: Query, is_lazy: bool) -> dict[str, Any]:
        store = backend.store
        arguments = {"self": store, "store": store, "backend": backend, "timeout": backend.timeout, "lazy": is_lazy}
        arguments |= self._adaptation.defaults
        for name, binding in self._bindings.items():
            arguments[name] = binding.convert(store, *(getattr(query, key) for key in binding.fields))
        return {name: value for name, value in arguments.items() if name in self._signature.parameters}

    def _call_function(self, backend: Backend, query: Query, is_lazy: bool) -> Any:
        call = self._signature.bind_partial()
        for name, value in self._convert_arguments(backend, query, is_lazy).items():
            is_variadic = self._signature.parameters[name].kind is inspect.Parameter.VAR_POSITIONAL
            call.arguments[name] = value or () if is_variadic else value
        call.apply_defaults()
        result = self._function(*call.args, **call.kwargs)
        if self._declaration.return_type in (int, float):  # a bare number would not say what it measures
            required = {key for key, info in self.model.model_fields.items() if info.is_required()}
            return query.model_dump(include=required) | {self._declaration.name: result}
        return result


def create_endpoints(store_class: type[Store]) -> dict[str, Endpoint]:
    """Return the endpoints by name. Raise `TypeError` if a parameter's type has no form in a request."""
    endpoints = []
    for declaration in list_declarations(store_class):
        if declaration.endpoint:
            method = getattr(store_class, declaration.name)
            endpoints.append(Endpoint(method, method.__module__.rpartition(".")[2].capitalize()))
    functions = (item for item in vars(queries).values() if inspect.isfunction(item) and "declaration" in vars(item))
    endpoints += [Endpoint(function, "Site") for function in functions]
    return {endpoint.name: endpoint for endpoint in sorted(endpoints, key=lambda endpoint: endpoint.section)}


def _bind_parameter(endpoint: str, parameter: DeclaredParameter, adaptation: _Adaptation) -> _Binding:
    name = adaptation.field_names.get(parameter.name, parameter.name)
    default = () if parameter.is_variadic else adaptation.defaults.get(parameter.name, parameter.default)
    parameter = parameter._replace(type=adaptation.field_types.get(parameter.name, parameter.type))
    parameter = parameter._replace(name=name, default=default, info=replace(parameter.info, none_is_unlimited=False))
    value_type = _join_types([member for member in parameter.member_types if member is not NoneType])
    if Annotated[parameter.type, parameter.info] == Tree:
        return _bind_tree(endpoint, parameter, adaptation.accepts_vector)
    if value_type == ArrayLike:
        return _Binding({name: _annotate_field(list[float], parameter.format_help(), default)}, needs_body=True)
    if value_type == Mapping[str, str]:
        keys = _annotate_field(tuple[_Text, ...], "The grouping keys of value. It serves the site's links.", ())
        values = _annotate_field(tuple[_Text, ...], "One value for each key of by; they select one group.", ())
        return _Binding({"by": keys, "value": values}, _pair_group_values)
    if value_type == Strings:
        fields = _annotate_list(endpoint, parameter, Strings, _Text, "Repeat the parameter for several.")
        return _Binding(fields, lambda store, values: values or (() if default is _REQUIRED else default))
    if value_type == Paths:
        fields = _annotate_list(
            endpoint,
            parameter,
            Paths,
            str,
            "Each is a stored name, one of its directories, or a trailing part of either.",
        )
        return _Binding(fields, resolve_sources)
    if value_type == Conditions:
        note = "Each is KEY=VALUE, KEY=LOW..HIGH, KEY==TEXT, or a comparison by !=, <, <=, > or >=."
        fields = _annotate_list(endpoint, parameter, Conditions, str, note)
        return _Binding(fields, lambda store, pairs: parse_conditions(pairs) or None)
    return _Binding({name: _annotate_scalar(endpoint, parameter)})


def _bind_tree(endpoint: str, parameter: DeclaredParameter, accepts_vector: bool) -> _Binding:
    description = "One sentence: a bracketed tree, CoNLL-U rows, or plain text, which may need a store made from text."
    text = _bound_member(endpoint, parameter, str)
    if not accepts_vector:
        return _Binding({parameter.name: _annotate_field(text, description, _REQUIRED)}, _parse_tree, needs_body=True)
    fields = {
        parameter.name: _annotate_field(text | None, description, None),
        "vector": _annotate_field(list[float] | None, f"A sentence vector, in place of {parameter.name}.", None),
    }
    return _Binding(fields, _select_tree_or_vector, needs_body=True)


def _annotate_field(annotation: Any, description: str, default: Any, **constraints: Any) -> Any:
    return annotation, Field(... if default is _REQUIRED else default, description=description, **constraints)


def _annotate_list(
    endpoint: str, parameter: DeclaredParameter, list_type: Any, item_type: Any, note: str
) -> dict[str, Any]:
    bound = find_bound(endpoint, parameter.name, list_type)
    default = _REQUIRED if parameter.default is _REQUIRED else ()
    description = f"{parameter.format_help()} {note}"
    return {
        parameter.name: _annotate_field(tuple[item_type, ...], description, default, max_length=bound and bound.max)
    }


def _annotate_scalar(endpoint: str, parameter: DeclaredParameter) -> Any:
    members = list(parameter.member_types)
    if int in members and (bound := find_bound(endpoint, parameter.name, int)):
        default = parameter.default
        if not parameter.info.default_text:  # None then means no limit, and not a value that depends on the data
            members = [member for member in members if member is not NoneType]
            default = bound.default or (bound.max if default is None else default)
        info = replace(parameter.info, max=min(bound.max, parameter.info.max or bound.max))
        parameter = parameter._replace(default=default, info=info)
    annotation = _join_types([_bound_member(endpoint, parameter, member) for member in members])
    return _annotate_field(annotation, parameter.format_help(), parameter.default)


def _bound_member(endpoint: str, parameter: DeclaredParameter, member: Any) -> Any:
    """Return one member of a parameter's union, annotated with its bounds."""
    info = parameter.info
    if member is int:
        return Annotated[int, Field(ge=info.min or 0, le=info.max)]
    if member is float:
        return Annotated[float, Field(ge=info.min, le=info.max)]
    if member in (str, Any):
        bound = find_bound(endpoint, parameter.name, str)
        return Annotated[str, Field(max_length=bound and bound.max)]
    if member in (bool, NoneType) or get_origin(member) is Literal:
        return member
    raise TypeError(f"the parameter {parameter.name!r} of /api/{endpoint} has the unsupported type {parameter.type}")


def _join_types(members: Sequence[Any]) -> Any:
    return functools.reduce(operator.or_, members)


def _returns_listing(declaration: Declaration) -> bool:
    return_type = get_origin(declaration.return_type) or declaration.return_type
    return isinstance(return_type, type) and issubclass(return_type, BaseListing)


def _pair_group_values(store: Store, keys: Sequence[str], values: Sequence[str]) -> dict[str, str] | None:
    if len(keys) != len(values):
        raise ArgumentError(f"by has {len(keys)} keys, but value has {len(values)} values")
    return dict(zip(keys, values, strict=True)) or None


def _parse_tree(store: Store, tree: str) -> Sentence | str:
    """Plain text that needs a parser is returned as it is, since some methods take it and the others refuse it."""
    try:
        sentence: Sentence | str = store.parse_sentence(tree)
    except HdstoreError as error:
        if error.code != "needs_pipeline":
            raise
        sentence = tree
    if (count := len(sentence.split() if isinstance(sentence, str) else sentence)) > MAX_SENTENCE_TOKENS:
        raise ArgumentError(f"the sentence has {count:,} tokens; the limit is {MAX_SENTENCE_TOKENS}")
    return sentence


def _select_tree_or_vector(store: Store, tree: str | None, vector: list[float] | None) -> Sentence | str | np.ndarray:
    if (tree is None) == (vector is None):
        raise ArgumentError("exactly one of tree and vector is required")
    return np.array(vector) if tree is None else _parse_tree(store, tree)


def _load_result(result: Any, is_streamed: bool) -> Any:
    total = result.total if isinstance(result, BaseListing) else None  # the listing caches it
    if is_streamed or not isinstance(result, LazyListing):
        return result
    listing = Listing(result, result.columns, total)
    listing.choices = result.choices
    listing.sampled_from = result.sampled_from
    return listing
