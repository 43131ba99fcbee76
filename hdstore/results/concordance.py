"""Stored sentences, and concordance lines."""

from __future__ import annotations

from dataclasses import dataclass, field
from functools import lru_cache
from typing import Any, Self

from hdstore.results.listing import declare_columns
from hdstore.sentence import Sentence

TEXT_COLUMNS = ("source", "line", "left", "word", "right")
PARTNER_COLUMNS = ("partner", "path_code")
CONTEXT_COLUMNS = ("text_before", "text_after")
DETAIL_COLUMNS = ("sentence_id", "id", "position", "lemma", "tag", "metadata")


def split_around_tokens(sentence: Sentence, first: int, last: int) -> tuple[str, str, str]:
    """Return the text as written before, of and after the tokens from index `first` to `last`."""
    return _split_record(sentence.record, sentence.annotations, sentence.comments, first, last)


# Consecutive calls are for one line's three columns, and then for other lines of its sentence. Caching here, and not on
# each line, keeps a long concordance small.
@lru_cache(4)
def _split_record(record: bytes, annotations: bytes, comments: bytes, first: int, last: int) -> tuple[str, str, str]:
    sentence = _decode_sentence(record, annotations, comments)
    if not annotations:
        words = sentence.words
        return " ".join(words[:first]), " ".join(words[first : last + 1]), " ".join(words[last + 1 :])
    text = sentence.text
    spans = sentence.spans
    start = spans[first][0]
    end = spans[last][1]
    return text[:start].rstrip(), text[start:end], text[end:].lstrip()


@lru_cache(4)
def _decode_sentence(record: bytes, annotations: bytes, comments: bytes) -> Sentence:
    return Sentence(record, "dependency", annotations=annotations, comments=comments)  # the text is alike in any scheme


@dataclass(frozen=True, repr=False, kw_only=True)
class StoredSentence(Sentence):
    """`sentence_id` is unique in its store until that is compacted.

    `before` and `after` are the neighbors in its document, as many as were requested, in text order.
    """

    sentence_id: int = field(default=0, compare=False)
    before: tuple[StoredSentence, ...] = field(default=(), compare=False)
    after: tuple[StoredSentence, ...] = field(default=(), compare=False)

    @classmethod
    def from_fields(cls, fields: dict[str, Any]) -> Self:
        """Equivalent to `cls(**fields)`, but several times faster. The instance takes `fields` as its own."""
        instance = object.__new__(cls)
        object.__setattr__(instance, "__dict__", fields)
        return instance

    @property
    def text_before(self) -> str:
        return " ".join(sentence.text for sentence in self.before)

    @property
    def text_after(self) -> str:
        return " ".join(sentence.text for sentence in self.after)


@declare_columns(*TEXT_COLUMNS, *PARTNER_COLUMNS, *DETAIL_COLUMNS, *CONTEXT_COLUMNS)
@dataclass(frozen=True, repr=False)
class ConcordanceLine(StoredSentence):
    """A sentence with `token_count` tokens marked from `position`, and possibly a partner. Positions count from 0."""

    position: int = 0
    partner_position: int | None = None
    token_count: int = 1

    @property
    def left(self) -> str:
        return self._split_text()[0]

    @property
    def word(self) -> str:
        return self._split_text()[1]

    @property
    def right(self) -> str:
        return self._split_text()[2]

    @property
    def lemma(self) -> str | None:
        """For a phrase, the lemmas of its tokens, separated by spaces."""
        return " ".join(filter(None, self.lemmas[self.position : self.position + self.token_count])) or None

    @property
    def tag(self) -> str:
        return " ".join(self.tags[self.position : self.position + self.token_count])

    @property
    def partner(self) -> str | None:
        return None if self.partner_position is None else self.words[self.partner_position]

    @property
    def path_code(self) -> str | None:
        return None if self.partner_position is None else self.path(self.position, self.partner_position)

    def _split_text(self) -> tuple[str, str, str]:
        return split_around_tokens(self, self.position, self.position + self.token_count - 1)
