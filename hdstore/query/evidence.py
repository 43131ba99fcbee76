"""The sentences behind tokens and pairs of tokens."""

from __future__ import annotations

from collections.abc import Iterator, Sequence

import numpy as np

from hdstore.corpus.corpus import Corpus
from hdstore.errors import ArgumentError
from hdstore.query.contexts import PairScope, Role, decode_role, iter_pair_batches
from hdstore.query.neighbours import load_sentence_fields
from hdstore.query.roles import is_path_code, name_dependency_path
from hdstore.results.concordance import ConcordanceLine
from hdstore.sentence import TreePath
from hdstore.vectors.path_counts import read_path_counts


def load_lines(
    corpus: Corpus,
    token_ids: np.ndarray,
    partner_ids: np.ndarray | None = None,
    token_counts: np.ndarray | None = None,
    context: int = 0,
) -> list[ConcordanceLine]:
    """Return a line for each token, with the token of `partner_ids` marked as its partner.

    `token_counts` has the length of the phrase that starts at each token. `context` is as in `load_sentence_fields`.
    """
    sentence_ids = corpus.get_sentence_ids(token_ids)
    fields = load_sentence_fields(corpus, sentence_ids, context)
    partners = [None] * len(token_ids) if partner_ids is None else (partner_ids - sentence_ids).tolist()
    counts = [1] * len(token_ids) if token_counts is None else token_counts.tolist()
    rows = zip(sentence_ids.tolist(), (token_ids - sentence_ids).tolist(), partners, counts, strict=True)
    return [
        ConcordanceLine.from_fields(dict(fields[id], position=position, partner_position=partner, token_count=count))
        for id, position, partner, count in rows
    ]


def iter_path_pairs(
    corpus: Corpus, scope: PairScope, role: str | None, partner_tag: str | None
) -> Iterator[np.ndarray]:
    """Yield sorted batches of (token id, partner's token id) rows: the pairs with that role and partner tag.

    `role` is a path code, a dependency relation, or the name of a dependency path.
    """

    def matches_path(path: TreePath) -> bool:
        return role in (None, path.code, path.relation, name_dependency_path(path))

    def matches_role(candidate: Role) -> bool:
        is_named = role is not None and not is_path_code(role)
        return (
            partner_tag in (None, candidate.tag)
            and matches_path(candidate.path)
            and not (is_named and candidate.scheme == "constituency")
        )

    if role is not None and not is_path_code(role) and not any(map(matches_path, read_path_counts(corpus.snapshot))):
        message = (
            f"the store has no role {role!r}; give a path code such as 1100 or 0:amod, or a name such as 'object of'"
        )
        raise ArgumentError(message, "unknown_role", role=role)
    for batch in iter_pair_batches(corpus, scope):
        roles = batch.get_roles()
        kept = [item for item in np.unique(roles).tolist() if matches_role(decode_role(corpus, item))]
        pairs = batch.get_token_ids(np.flatnonzero(np.isin(roles, kept)))
        yield pairs[np.lexsort(pairs.T[::-1])]


def find_path_examples(
    corpus: Corpus, scope: PairScope, requests: Sequence[tuple[int, int | None]], count: int
) -> list[list[ConcordanceLine]]:
    """Return up to `count` lines for each (role, partner's id) request; a partner of None is any."""
    examples: list[list[list[int]]] = [[] for _ in requests]
    for batch in iter_pair_batches(corpus, scope):
        roles = batch.get_roles()
        words = batch.get_partner_words()
        for (role, word), pairs in zip(requests, examples, strict=True):
            if len(pairs) < count:
                indexes = np.flatnonzero(roles == role)
                indexes = indexes if word is None else indexes[words[indexes] == word]
                pairs += batch.get_token_ids(indexes[: count - len(pairs)]).tolist()
        if all(len(pairs) == count for pairs in examples):
            break
    lines = iter(
        load_lines(corpus, *np.array([pair for pairs in examples for pair in pairs], np.int64).reshape(-1, 2).T)
    )
    return [[next(lines) for _ in pairs] for pairs in examples]
