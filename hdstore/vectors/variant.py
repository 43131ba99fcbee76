"""The choices that define a variant of the model."""

from __future__ import annotations

from typing import Literal, NamedTuple

from hdstore.algebra import Binding, Kind

Roles = Literal["tag+path", "tag", "path", "none"]
Structure = Literal["tree", "linear"]


class Variant(NamedTuple):
    """With a store's `dim` and the other defaults, it is the model of the stored vectors."""

    dim: int
    roles: Roles = "tag+path"
    structure: Structure = "tree"
    binding: Binding = "multiplication"

    @property
    def role_kinds(self) -> tuple[Kind, ...]:
        """The kinds of symbol that are bound to a context word."""
        kinds: tuple[Kind, ...] = ("tag", "path")
        return tuple(kind for kind in kinds if kind in self.roles)
