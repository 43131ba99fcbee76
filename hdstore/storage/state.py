"""The catalog's root record, and the commit history."""

from __future__ import annotations

import json
import secrets
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from hdstore.storage.tables import Table


class Property(NamedTuple):
    name: str  # "settings" or "state"
    value: str  # JSON


class Commit(NamedTuple):
    number: int
    nonce: int  # random: distinguishes this history from that of a diverged copy
    added: int  # tokens, cumulative
    removed: int

    def make_successor(self, added: int, removed: int) -> Commit:
        return Commit(self.number + 1, secrets.randbits(63), self.added + added, self.removed + removed)


PROPERTIES = Table("properties", Property, repairable=False)
COMMITS = Table("commits", Commit)


@dataclass
class State:
    """What a commit consists of, beyond the rows of the tables."""

    commit: Commit = Commit(0, 0, 0, 0)  # noqa: RUF009
    file_names: dict[str, str] = field(default_factory=dict)  # by kind of data file
    file_sizes: dict[str, int] = field(default_factory=dict)  # committed bytes
    table_digests: dict[str, int] = field(default_factory=dict)  # of the cached tables
    pending_bytes: int = 0  # freed in data files after `reusable_commit`
    reusable_commit: int = 0  # no reader is older than this
    manifests: dict[str, list[list[int]]] = field(default_factory=dict)  # short lists that higher layers own

    @classmethod
    def from_json(cls, text: str) -> State:
        values: dict[str, Any] = json.loads(text)
        values["commit"] = Commit(*values["commit"])
        return cls(**values)

    def to_json(self) -> str:
        return json.dumps(vars(self))
