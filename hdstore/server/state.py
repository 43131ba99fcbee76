"""`PageState`, the typed query of a page. Its URL, form, filter chips and endpoint queries are all derived from it.

A field's annotation says how the page shows it: a `Control` in the form, or a `Filter` chip. Every other field is a
hidden input. Fields have the names of the endpoints' parameters, which supply their bounds and help texts.
"""

from __future__ import annotations

import functools
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from typing import Annotated, Any, ClassVar, Literal, NamedTuple, Self, TypeVar, cast, get_origin

from pydantic import BaseModel, ConfigDict, Field, ValidationError

from hdstore.errors import ArgumentError
from hdstore.metadata import Scalar, format_condition, format_key, split_condition
from hdstore.server.errors import make_validation_error
from hdstore.server.limits import MAX_PAGE_ROWS
from hdstore.server.urls import format_url

LIST_SEPARATOR = ", "  # between the values of a field in one input

State = TypeVar("State", bound="PageState")
Marker = TypeVar("Marker")


@dataclass(frozen=True)
class Control:
    """The field has an input in the page's form."""

    label: str
    widget: Literal["text", "word", "number", "checkbox", "select", "textarea"] = "text"
    width: Literal["narrow", "medium", "wide", "full"] = "medium"
    placeholder: str = ""
    is_required: bool = False
    options: Mapping[str, str] = field(default_factory=dict, hash=False)  # of a select: the label of each value


@dataclass(frozen=True)
class Filter:
    """Links set the field, and it restricts the result. The page shows it as a chip that removes it."""

    label: str


@dataclass(frozen=True)
class Verbatim:
    """The field's spaces are significant, so it is not trimmed."""


class Subcorpus(NamedTuple):
    where: tuple[str, ...] = ()
    source: tuple[str, ...] = ()

    def __bool__(self) -> bool:
        return bool(self.where or self.source)

    def narrow(self, key: str, value: Scalar) -> Subcorpus:
        """Return the subcorpus with `value` in place of any conditions on the metadata `key`."""
        others = [condition for condition in self.where if split_condition(condition)[0] != key]
        return self._replace(where=(*others, format_condition(key, value)))

    def replace_bound(self, key: str, symbol: str, value: Scalar) -> Subcorpus:
        """Return the subcorpus with a comparison, such as year>=1990, in place of any other of `key` by `symbol`."""
        others = [condition for condition in self.where if split_condition(condition)[:2] != (key, symbol)]
        return self._replace(where=(*others, f"{format_key(key)}{symbol}{value}"))


class SubcorpusFields(NamedTuple):
    """The two fields of a state that hold one subcorpus."""

    label: str
    where: str
    source: str


class ParsedState(NamedTuple):
    state: Any  # an invalid field has its default
    error: ArgumentError | None  # that of the first invalid field
    invalid_texts: dict[str, str]  # by field name


class PageState(BaseModel):
    """Every page has the subcorpus, so that its links keep it."""

    model_config = ConfigDict(frozen=True, extra="forbid", allow_inf_nan=False)

    path: ClassVar[str]
    title: ClassVar[str]
    submit_label: ClassVar[str] = "Search"
    uses_subcorpus: ClassVar[bool] = True
    subcorpus_fields: ClassVar[tuple[SubcorpusFields, ...]] = (SubcorpusFields("Subcorpus", "where", "source"),)

    where: tuple[str, ...] = ()
    source: Annotated[tuple[str, ...], Verbatim()] = ()

    @classmethod
    def parse_parameters(cls, pairs: Iterable[tuple[str, str]]) -> ParsedState:
        """Read a URL's parameters. Unknown ones are ignored, as are the empty inputs that a form submits."""
        values: dict[str, Any] = {}
        verbatim_names = cls.get_markers(Verbatim)
        for name, text in pairs:
            if name not in cls.model_fields:
                continue
            trimmed = text.strip() or text.strip(" \t\r\n")  # a no-break space alone may be a token
            if not trimmed and not cls.accepts_blank(name):
                continue
            text = text if name in verbatim_names else trimmed.replace("\r\n", "\n")
            is_list = get_origin(cls.model_fields[name].annotation) is tuple
            values[name] = (*values.get(name, ()), text) if is_list else text
        try:
            return ParsedState(cls(**values), None, {})
        except ValidationError as error:
            details = error.errors()
        names = {str(detail["loc"][0]) for detail in details}
        invalid_texts = {name: values.pop(name) for name in names}
        return ParsedState(cls(**values), make_validation_error(details), invalid_texts)

    @classmethod
    def accepts_blank(cls, name: str) -> bool:
        """Whether a text that is empty, or only spaces, is a value of the field `name`."""
        return False

    @classmethod
    def get_markers(cls, marker_type: type[Marker]) -> dict[str, Marker]:
        """Return the annotations of one type, by field name."""
        return _collect_markers(cls, cast(type, marker_type))

    @property
    def parameters(self) -> dict[str, Any]:
        """The fields that differ from their defaults. The subcorpus is last."""
        values = self.__dict__
        return {name: values[name] for name, default in _list_defaults(type(self)) if values[name] != default}

    @property
    def url(self) -> str:
        return format_url(self.path, self.parameters)

    @property
    def form_parameters(self) -> dict[str, Any]:
        """What a form must submit to repeat the query from its first row."""
        return self.update().parameters

    @property
    def subcorpus(self) -> Subcorpus:
        return Subcorpus(self.where, self.source)

    @property
    def linked_subcorpus(self) -> Subcorpus:
        """The subcorpus of the other pages that this one links to."""
        return self.subcorpus

    def update(self, **changes: Any) -> Self:
        """Return this state with `changes`, from its first row unless they have `offset`. None resets a field."""
        values = {**self.__dict__, "offset": None, **changes}
        return type(self)(**{name: value for name, value in values.items() if value is not None})

    def link(self, state_type: type[State], subcorpus: Subcorpus | None = None, /, **fields: Any) -> State:
        """Return the state of another page, in `subcorpus` or else in this page's. None is a field's default."""
        where, source = self.linked_subcorpus if subcorpus is None else subcorpus
        values = {"where": where, "source": source, **fields}
        return state_type(**{name: value for name, value in values.items() if value is not None})

    def get_subcorpus(self, side: int = 0) -> Subcorpus:
        """`side` is an index of `subcorpus_fields`."""
        fields = self.subcorpus_fields[side]
        return Subcorpus(getattr(self, fields.where), getattr(self, fields.source))

    def replace_subcorpus(self, subcorpus: Subcorpus, side: int = 0) -> Self:
        fields = self.subcorpus_fields[side]
        return self.update(**{fields.where: subcorpus.where, fields.source: subcorpus.source})

    def describe_field(self, name: str) -> str:
        """Return what the page calls the condition in the field `name`."""
        for fields in self.subcorpus_fields:
            if name in (fields.where, fields.source):
                return f"the {fields.label.lower()}'s {'conditions' if name == fields.where else 'sources'}"
        marker = (self.get_markers(Control) | self.get_markers(Filter)).get(name)
        return f"“{marker.label.partition(';')[0] if marker else name}”"

    def describe_unset_subcorpus(self, side: int = 0) -> str:
        """Return what a subcorpus without conditions stands for."""
        return "Whole store"


class PagedState(PageState):
    limit: Annotated[int, Field(ge=1, le=MAX_PAGE_ROWS)] = 50
    offset: Annotated[int, Field(ge=0)] = 0


@functools.cache
def _collect_markers(state_type: type[PageState], marker_type: type) -> dict[str, Any]:
    fields = state_type.model_fields.items()
    return {name: item for name, info in fields for item in info.metadata if isinstance(item, marker_type)}


@functools.cache
def _list_defaults(state_type: type[PageState]) -> list[tuple[str, Any]]:
    defaults = [(name, info.default) for name, info in state_type.model_fields.items()]
    return sorted(defaults, key=lambda item: item[0] in PagedState.model_fields)
