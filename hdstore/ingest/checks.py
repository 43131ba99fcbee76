"""Rules that every new source must meet."""

from __future__ import annotations

from collections.abc import Collection

from hdstore.errors import ArgumentError, SourceError
from hdstore.sentence import Scheme


def check_source_name(name: object) -> None:
    if not isinstance(name, str) or not name or "\0" in name or name.encode(errors="replace").decode() != name:
        raise ArgumentError(f"a source's name must be a non-empty string of valid text, not {name!r}")


def check_scheme(name: str, scheme: Scheme, stored_schemes: Collection[Scheme], mix: bool) -> None:
    if stored_schemes and scheme not in stored_schemes and not mix:
        message = (
            f"{name} has {scheme} trees but the store has {next(iter(stored_schemes))} trees, "
            "and roles of the two schemes never match"
        )
        raise SourceError(message, "mixed_schemes", name=name, scheme=scheme)
