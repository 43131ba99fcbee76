"""Derives a page's form from its state, and finds the field that an error is about."""

from __future__ import annotations

from collections.abc import Collection
from typing import NamedTuple

from hdstore.errors import HdstoreError
from hdstore.server.state import LIST_SEPARATOR, Control, PageState
from hdstore.server.urls import list_parameter_pairs

_QUOTED_ERROR_VALUES = ("request", "word", "tag", "key", "name", "id")  # these quote a part of the user's input


class Input(NamedTuple):
    name: str
    control: Control
    text: str
    error: HdstoreError | None


class Form(NamedTuple):
    """A state, with the invalid input that it could not hold, and the error of its query."""

    state: PageState
    error: HdstoreError | None = None
    invalid_texts: dict[str, str] | None = None

    @property
    def error_field(self) -> str | None:
        """The name of the control or the subcorpus field that `error` is about, if there is one."""
        if not self.error:
            return None
        subcorpus_names = [name for fields in self.state.subcorpus_fields for name in (fields.where, fields.source)]
        names = [*self.state.get_markers(Control), *subcorpus_names]
        if "parameter" in self.error.values:
            return next((name for name in names if name == self.error.values["parameter"]), None)
        texts = {name: self._get_text(name) for name in names}
        quotes = [text for key in _QUOTED_ERROR_VALUES if isinstance(text := self.error.values.get(key), str) and text]
        if self.error.code == "unknown_metadata_key":  # a word may be spelled like the key
            texts = {name: texts[name] for name in (*subcorpus_names, "by", "request") if name in texts}
        equal = (name for quote in quotes for name, text in texts.items() if quote == text)
        containing = (name for quote in quotes for name, text in reversed(texts.items()) if quote in text.split())
        partial = (name for quote in quotes for name, text in texts.items() if quote in text)
        return next(equal, None) or next(containing, None) or next(partial, None)

    def list_inputs(self, names: Collection[str] | None = None) -> list[Input]:
        """Return the inputs of the fields `names`, or of all that have a control."""
        error_field = self.error_field
        return [
            Input(name, control, self._get_text(name), self.error if name == error_field else None)
            for name, control in self.state.get_markers(Control).items()
            if names is None or name in names
        ]

    def list_hidden_pairs(self, shown_names: Collection[str]) -> list[tuple[str, str]]:
        """Return the (name, text) pairs of the rest of the state."""
        parameters = self.state.form_parameters
        return list_parameter_pairs({name: value for name, value in parameters.items() if name not in shown_names})

    def _get_text(self, name: str) -> str:
        if self.invalid_texts and name in self.invalid_texts:
            return self.invalid_texts[name]
        return LIST_SEPARATOR.join(text for _, text in list_parameter_pairs({name: getattr(self.state, name)}))
