"""Which tokens are plain text, and the error or notice for a query that needs a parse."""

from __future__ import annotations

import re

import numpy as np

from hdstore.corpus.corpus import Corpus
from hdstore.corpus.lexemes import UNIVERSAL_TAGS
from hdstore.corpus.ranges import TokenRanges
from hdstore.corpus.relations import get_universal_tag
from hdstore.errors import ArgumentError
from hdstore.sentence import INFLECTED_TAG

DEFAULT_WINDOW = 3  # tokens on each side of a headword
MAX_WINDOW = 20
NO_LEMMAS_NOTICE = "the plain text has no lemmas; for those, import it into a new store with a language"
PLAIN_TEXT_TAGS = frozenset({"PUNCT", "NUM", "SYM", INFLECTED_TAG})


def has_plain_text(corpus: Corpus) -> bool:
    return "linear" in corpus.catalog.schemes


def is_plain_text(corpus: Corpus, type_ids: np.ndarray) -> np.ndarray:
    """Return whether the tokens of each type are in linear sentences."""
    linear_ids = corpus.get_strings("scheme").find_ids(["linear"])
    is_linear: np.ndarray = corpus.lexicon.get_type_column("scheme")[type_ids] == linear_ids
    return is_linear


def _make_needs_parse_error(subject: str, scope: str = "store") -> ArgumentError:
    """`subject` is what needs the parse, and `scope` is what lacks one."""
    return ArgumentError(f"{subject} needs a parse, but the {scope} has only plain text", "needs_parse")


def require_parse(corpus: Corpus, subject: str, within: TokenRanges | None = None) -> None:
    """Raise `needs_parse` if all of `within` is plain text, and send a notice if a part is.

    `subject` is what needs the parse, as in "the tag 'NOUN'".
    """
    if not has_plain_text(corpus):
        return
    if len(corpus.catalog.schemes) == 1:
        raise _make_needs_parse_error(subject)
    counts = corpus.count_values("scheme", within)
    plain_count = int(counts[corpus.get_strings("scheme").find_ids(["linear"])[0]])
    total = int(counts.sum())
    if plain_count and plain_count == total:
        raise _make_needs_parse_error(subject, "subcorpus")
    if plain_count:
        corpus.report_notice(f"{subject} needs a parse, and {plain_count:,} of the {total:,} tokens are plain text")


def check_role_scheme(corpus: Corpus, role: str, within: TokenRanges | None = None) -> None:
    """Call `require_parse` for a role that is neither a window nor a distance."""
    require_parse(corpus, f"the role {role!r}, unlike a window such as 'left 2',", within)


def check_tag_scheme(corpus: Corpus, tag: str | None, within: TokenRanges | None = None) -> None:
    """Call `require_parse` if `tag` is a universal or Penn tag that plain text cannot have."""
    if tag is not None and tag not in PLAIN_TEXT_TAGS and get_universal_tag(tag) in UNIVERSAL_TAGS:
        require_parse(corpus, f"the tag {tag!r}", within)


def check_path_scheme(corpus: Corpus, path: str | None, within: TokenRanges | None = None) -> None:
    """Call `require_parse` if a path code, or a wildcard pattern for one, can match only in trees."""
    if path is not None and re.match(r"[01]|.*:", path):
        require_parse(corpus, f"the path {path!r}", within)
