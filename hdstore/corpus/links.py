"""What a link is: a grammatical relation between two tokens. Seen from one of its ends, it is a *role*."""

from __future__ import annotations

import functools
from collections.abc import Callable, Iterator, Sequence
from typing import NamedTuple

import numpy as np

from hdstore.arrays import drop_repeats, expand_ranges, slice_by_size
from hdstore.corpus.corpus import Corpus
from hdstore.corpus.ranges import TokenRanges
from hdstore.corpus.relations import names

NO_ROLE = -1

_TOKENS_PER_BATCH = 1 << 18
_TYPICAL_SENTENCE_LENGTH = 32
_SCANNED_TOKENS_PER_GATHER = 4  # the cost of reading one token by id, in tokens read sequentially


class Role(NamedTuple):
    name: str
    relation: str  # the forward name
    from_governor: bool

    @property
    def preposition(self) -> str | None:
        return names.get_preposition(self.relation)


class RoleTable:
    """The standard roles, and those of the store's `relations`. A role id is an index into `roles`, sorted by name."""

    def __init__(self, relations: Sequence[str]) -> None:
        described = {relation: _describe_ends(relation) for relation in sorted({*relations, *names.STANDARD_RELATIONS})}
        self.roles = sorted({role.name: role for ends in described.values() for role in ends if role}.values())
        self.ids = {role.name: id for id, role in enumerate(self.roles)}
        ids = [[self.ids[role.name] if role else NO_ROLE for role in described[relation]] for relation in relations]

        # By relation id.
        self.governor_roles = np.array(ids, np.int64)[:, 0].copy()  # the role of the governor, seen from its dependent
        self.dependent_roles = np.array(ids, np.int64)[:, 1].copy()
        self.is_case_marker = np.array([relation == names.CASE_MARKER for relation in relations])
        self.is_prepositional = np.array([relation.startswith(names.PREPOSITION_PREFIX) for relation in relations])

        # By role id.
        self.is_content = np.array([names.is_content_relation(role.relation) for role in self.roles])
        self.has_preposition = np.array([role.preposition is not None for role in self.roles])
        self.is_from_governor = np.array([role.from_governor for role in self.roles])
        self.reverse_roles = np.full(len(self.roles) + 1, NO_ROLE)  # the last element is for `NO_ROLE`
        self.reverse_roles[self.governor_roles] = self.dependent_roles
        self.reverse_roles[self.dependent_roles] = self.governor_roles
        self.reverse_roles[NO_ROLE] = NO_ROLE


class Links(NamedTuple):
    """An element for each link."""

    origins: np.ndarray  # an index into the tokens whose links were requested
    targets: np.ndarray  # the token at the other end
    role_ids: np.ndarray  # of the target, seen from the origin

    def select(self, indexes: np.ndarray) -> Links:
        return Links(*(column.take(indexes) for column in self))


class LinkGraph:
    """The links among some tokens in memory, which are addressed by row."""

    def __init__(
        self, roles: RoleTable, offsets: np.ndarray, get_relations: Callable[[np.ndarray], np.ndarray]
    ) -> None:
        """`offsets` has the row of each token's governor minus its own, or 0. `get_relations` takes rows."""
        self._roles = roles
        self._offsets = offsets
        self._get_relations = get_relations
        self._governors = np.arange(len(offsets))
        self._governors += offsets

    def find_links(self, rows: np.ndarray) -> Links:
        """Return the links of the distinct `rows` to their governors, and then to their dependents but punctuation."""
        is_origin = np.zeros(len(self._offsets), bool)
        is_origin[rows] = True
        origin_by_row = np.empty(len(self._offsets), np.int64)
        origin_by_row[rows] = np.arange(len(rows))
        dependents = np.flatnonzero(is_origin.take(self._governors))
        dependents = dependents[self._offsets.take(dependents) != 0]
        governed = np.flatnonzero(self._offsets.take(rows))
        upward_roles = self._roles.governor_roles.take(self._get_relations(rows.take(governed)))
        downward_roles = self._roles.dependent_roles.take(self._get_relations(dependents))
        links = Links(
            np.concatenate([governed, origin_by_row.take(self._governors.take(dependents))]),
            np.concatenate([self._governors.take(rows.take(governed)), dependents]),
            np.concatenate([upward_roles, downward_roles]),
        )
        return links.select(np.flatnonzero(links.role_ids != NO_ROLE))


def get_role_table(corpus: Corpus) -> RoleTable:
    relations = corpus.get_strings("relation")
    return corpus.memoize("role_table", lambda: RoleTable(list(relations)), len(relations))


def find_links(corpus: Corpus, token_ids: np.ndarray) -> Iterator[Links]:
    """Yield the links of `token_ids`, which may repeat, with token ids as targets.

    The batches are found on threads, and ascend by the token ids of their origins.
    """
    roles = get_role_table(corpus)
    live_ranges = corpus.live_ranges
    order = np.argsort(token_ids, kind="stable")

    def find_batch_links(indexes: np.ndarray) -> Links:
        ids = token_ids[indexes]
        distinct_ids = drop_repeats(ids)
        links = _find_distinct_links(corpus, roles, live_ranges, distinct_ids)
        if len(distinct_ids) < len(ids):
            bounds = np.append(np.searchsorted(ids, distinct_ids), len(ids))
            counts = np.diff(bounds)[links.origins]
            origins = expand_ranges(bounds[links.origins], counts)
            links = Links(origins, np.repeat(links.targets, counts), np.repeat(links.role_ids, counts))
        return links._replace(origins=indexes.take(links.origins))

    costs = np.minimum(np.diff(token_ids[order], prepend=0), _TYPICAL_SENTENCE_LENGTH)
    return corpus.resources.map(find_batch_links, [order[part] for part in slice_by_size(costs, _TOKENS_PER_BATCH)])


def find_case_markers(corpus: Corpus, token_ids: np.ndarray) -> np.ndarray:
    """Return the id of each token's first case marker, or its own id if no marker precedes it."""
    marker_ids = token_ids.copy()
    role_id = get_role_table(corpus).ids[names.describe_relation(names.CASE_MARKER, from_governor=True)]
    for links in find_links(corpus, token_ids):
        markers = links.select(np.flatnonzero(links.role_ids == role_id))
        np.minimum.at(marker_ids, markers.origins, markers.targets)
    return marker_ids


def _find_distinct_links(corpus: Corpus, roles: RoleTable, live_ranges: TokenRanges, token_ids: np.ndarray) -> Links:
    """Read the sentences of the sorted `token_ids`; or, if they are dense, everything from the first to the last."""
    sentence_ids = drop_repeats(corpus.get_sentence_ids(token_ids))
    lengths = corpus.get_column("length", sentence_ids).astype(np.int64)
    start = int(sentence_ids[0])
    stop = int(sentence_ids[-1] + lengths[-1])
    is_dense = stop - start < _SCANNED_TOKENS_PER_GATHER * lengths.sum()
    get_token_ids: Callable[[np.ndarray], np.ndarray]
    if is_dense and live_ranges.clip(start, stop).token_count == stop - start:
        offsets = corpus.tokens.read(start, stop, "governor")
        rows = token_ids - start
        get_token_ids = functools.partial(np.add, start)
    else:
        loaded_ids = expand_ranges(sentence_ids, lengths)
        offsets = corpus.get_column("governor", loaded_ids)
        rows = np.searchsorted(loaded_ids, token_ids)
        get_token_ids = loaded_ids.take
    graph = LinkGraph(
        roles, np.ascontiguousarray(offsets), lambda rows: corpus.get_column("relation", get_token_ids(rows))
    )
    links = graph.find_links(rows)
    return links._replace(targets=get_token_ids(links.targets))


def _describe_ends(relation: str) -> list[Role | None]:
    """Return the roles of the governor and of the dependent."""
    if relation == names.NO_RELATION:
        return [None, None]
    forward, is_reversed = names.orient_relation(relation)
    governor = Role(names.describe_relation(relation, from_governor=False), forward, is_reversed)
    dependent = Role(names.describe_relation(relation, from_governor=True), forward, not is_reversed)
    return [governor, None if relation == names.PUNCTUATION else dependent]
