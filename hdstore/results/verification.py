"""The result of `Store.verify`."""

from __future__ import annotations

from dataclasses import dataclass, field
from typing import Any

from hdstore.errors import DamageError


@dataclass
class Verification:
    fingerprint: str | None = None  # None if some vector cannot be read
    errors: list[DamageError] = field(default_factory=list)
    damaged_sources: list[str] = field(default_factory=list)
    repaired: bool = False

    @property
    def ok(self) -> bool:
        return not self.errors

    @property
    def problems(self) -> list[str]:
        return list(map(str, self.errors))

    def __bool__(self) -> bool:
        return self.ok

    def to_json(self) -> dict[str, Any]:
        return {name: getattr(self, name) for name in ("ok", "fingerprint", "problems", "damaged_sources", "repaired")}
