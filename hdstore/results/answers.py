"""The results of ranked queries."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from typing import Any, NamedTuple

from hdstore.results.concordance import ConcordanceLine
from hdstore.results.listing import Listing


class Evidence(NamedTuple):
    """A role in which one word stood to another, how often, and a few of the sentences."""

    role: str
    path: str
    tag: str
    times: int
    sentences: list[ConcordanceLine]
    search: dict[str, Any] | None  # the arguments of `Store.sentences`, if any, that list the `times` lines


class Reason(NamedTuple):
    """One kind of evidence for an answer of the method `auto`. The first five fields are those of `Evidence`.

    The sentences of a relation or of a shared sentence mark two words. No sentence shows any other claim, so it has
    none; `times` is then the answer's frequency, and `path` is empty.
    """

    role: str
    path: str
    tag: str
    times: int
    sentences: list[ConcordanceLine]
    kind: str  # "relation", "cooccurrence", "similarity", "inflection", "affix" or "tags"
    description: str
    weight: float  # what this kind of signals adds to the answer's logit, compared with the median candidate's
    search: dict[str, Any] | None  # as in `Evidence`
    exchanged: bool  # it is evidence for a : c :: b : ?, as `description` also says


class Answer(NamedTuple):
    word: str
    score: float  # what the answers are ranked by
    noise: float = 0.0  # an estimate's standard deviation; 0 for a count
    uncertain: bool = False  # the evidence is weak, or noise alone could explain the score
    count: int | None = None  # type: ignore[assignment]  # the sum of n(a, b, role) * n(c, word, role)
    why: Sequence[Any] = ()
    tag: str | None = None  # the universal tag of a similar lexeme; None for a form or an unknown tag set
    similarity: float | None = None  # of a similar word: its cosine with the query, as from `Store.similarity`


class Answers(Listing[Answer]):
    """Best first. `method` names the method that was used."""

    def __init__(self, rows: Iterable[Answer] = (), method: str = "", extra: Sequence[str] = ()) -> None:
        super().__init__(rows, ["word", "score", *extra])
        self.method = method
        self.rank: str | None = None  # of an analogy
        self.links: list[Evidence] = []  # with `why`, the roles that link an analogy's first two words
        self.guessed = False  # the query word has a vector that was estimated from its spelling


ESTIMATE_COLUMNS = ("noise", "uncertain")
