"""Turns plain text into linear sentences: sentencex finds the sentences, ICU the words, and simplemma their lemmas.

No word crosses whitespace, so each distinct run of other characters is tokenized once, and its rows are cached.
"""

from __future__ import annotations

import functools
import itertools
import math
import re
import unicodedata
from collections.abc import Callable, Iterator
from typing import NamedTuple

from hdstore.sentence import ABSENT, INFLECTED_TAG
from hdstore.settings import fold_apostrophes

MAX_SENTENCE_TOKENS = 250  # a longer one is cut, since its pairs grow with the square of its length
_MAX_CACHED_RUNS = 300_000
_MAX_CACHED_RUN_LENGTH = 40
_MAX_LEMMATIZED_LENGTH = 60
_SPACED_ROW = b"_\t_\t_\t_"
_UNSPACED_ROW = b"_\t_\t_\tSpaceAfter=No"
_LEMMATIZER_LANGUAGES = {"no": "nb", "bs": "hbs", "hr": "hbs", "sr": "hbs"}
_TAGS_BY_CATEGORY = {"P": "PUNCT", "S": "SYM", "N": "NUM"}  # by the first letter of a Unicode category

# ICU's default rules join words across an underscore or an apostrophe, and leave these boundaries to each language.
_UNDERSCORE_BOUNDARY = r"(?<=^_)(?=[^_])|(?<=[^_])(?=_$)"
_ELISION_BOUNDARY = r"(?<=['’])(?<!aujourd['’])(?=[^\W\d])"
_CLITIC_BOUNDARIES = {
    "en": r"(?<=\w)(?=(?:n['’]t|['’](?:s|m|d|re|ve|ll))_?$)",
    "fr": _ELISION_BOUNDARY,
    "it": _ELISION_BOUNDARY,
    "ca": r"(?<=^[ldsmtn]['’])(?=\w)",
}
_NEGATIONS = frozenset(["n't", "n’t", "N'T", "N’T"])
_ENGLISH_CLITIC_LEMMAS = {"n't": "not", "'m": "be", "'re": "be", "'ve": "have", "'ll": "will"}
_ENGLISH_NEGATED_LEMMAS = {"ca": "can", "wo": "will", "sha": "shall", "ai": "be"}  # of the host of n't


class LinearSentence(NamedTuple):
    offset: int  # in the text
    record: bytes
    annotations: bytes


def has_lemmatizer(language: str | None) -> bool:
    if language is None:
        return False
    from simplemma.strategies.dictionaries.dictionary_factory import SUPPORTED_LANGUAGES

    return _LEMMATIZER_LANGUAGES.get(language, language) in SUPPORTED_LANGUAGES


@functools.lru_cache(maxsize=1)
def get_tokenizer(language: str | None) -> Tokenizer:
    return Tokenizer(language)


class Tokenizer:
    """Threads may share it."""

    def __init__(self, language: str | None) -> None:
        import sentencex
        from icu4py.breakers import WordBreaker

        self._language = language or "und"
        self._split_sentences = sentencex.segment
        self._make_word_breaker = WordBreaker
        boundaries = filter(None, [_UNDERSCORE_BOUNDARY, _CLITIC_BOUNDARIES.get(self._language)])
        self._boundary = re.compile("|".join(boundaries), re.IGNORECASE)
        self._lemmatize = None
        if has_lemmatizer(language):
            from simplemma import Lemmatizer

            code = _LEMMATIZER_LANGUAGES.get(self._language, self._language)
            self._lemmatize = functools.partial(Lemmatizer(cache_max_size=0).lemmatize, lang=code)
        self._format_row = functools.lru_cache(_MAX_CACHED_RUNS)(self._compute_row)
        self._runs = _RunCache(self._tokenize_run)

    def iter_sentences(self, text: str, is_one_sentence: bool = False) -> Iterator[LinearSentence]:
        """`text` is one paragraph, with single spaces."""
        offset = 0
        for part in [text] if is_one_sentence else self._split_sentences(self._language, text):
            if runs := part.split():
                offset = text.find(runs[0], offset)
                yield from _cut_sentence(LinearSentence(offset, *self.tokenize_runs(runs)))
                offset += len(part.strip())

    def tokenize_runs(self, runs: list[str]) -> tuple[bytes, bytes]:
        """Return the record and the annotations of one sentence, given as its runs of text between spaces."""
        rows = list(itertools.chain.from_iterable(map(self._runs.__getitem__, runs)))
        annotations = b"\n".join(rows[1::2])
        has_unspaced_token = len(annotations) > len(runs) * (len(_SPACED_ROW) + 1)
        return b"\n".join(rows[::2]), annotations if has_unspaced_token else b""

    def _tokenize_run(self, run: str) -> tuple[bytes, bytes]:
        if run.isascii() and run.isalnum():
            return self._format_row(run, False), _SPACED_ROW
        words = self._make_word_breaker(run, self._language)
        forms = [form for word in words for form in ([word] if word.isalnum() else self._boundary.split(word))]
        rows = map(self._format_row, forms, [*map(_NEGATIONS.__contains__, forms[1:]), False])
        return b"\n".join(rows), _format_run_annotations(len(forms))

    def _compute_row(self, form: str, is_negated: bool) -> bytes:
        upos = ABSENT if any(map(str.isalpha, form)) else _TAGS_BY_CATEGORY.get(unicodedata.category(form[0])[0], "SYM")
        lemma = ABSENT
        xpos = ABSENT
        if self._lemmatize:
            lemma = self._find_lemma(form, is_negated) if upos == ABSENT else form
            xpos = ABSENT if form == lemma or _fold_spelling(form) == _fold_spelling(lemma) else INFLECTED_TAG
        return f"{form}\t{lemma}\t{upos}\t{xpos}\t_\t0".encode()

    def _find_lemma(self, form: str, is_negated: bool) -> str:
        assert self._lemmatize
        word = fold_apostrophes(form)
        if self._language == "en":
            key = word.lower()
            if lemma := _ENGLISH_CLITIC_LEMMAS.get(key) or (is_negated and _ENGLISH_NEGATED_LEMMAS.get(key)):
                return lemma
        return (len(word) <= _MAX_LEMMATIZED_LENGTH and self._lemmatize(word)) or word


class _RunCache(dict[str, tuple[bytes, bytes]]):
    def __init__(self, tokenize_run: Callable[[str], tuple[bytes, bytes]]) -> None:
        self._tokenize_run = tokenize_run

    def __missing__(self, run: str) -> tuple[bytes, bytes]:
        rows = self._tokenize_run(run)
        if len(self) >= _MAX_CACHED_RUNS:
            self.clear()
        if len(run) <= _MAX_CACHED_RUN_LENGTH:
            self[run] = rows
        return rows


@functools.lru_cache(16)
def _format_run_annotations(token_count: int) -> bytes:
    return b"\n".join([*[_UNSPACED_ROW] * (token_count - 1), _SPACED_ROW])


def _fold_spelling(word: str) -> str:
    return fold_apostrophes(word.lower())


def _cut_sentence(sentence: LinearSentence) -> Iterator[LinearSentence]:
    """Yield parts of equal length, of at most `MAX_SENTENCE_TOKENS` tokens."""
    token_count = sentence.record.count(b"\n") + 1
    if token_count <= MAX_SENTENCE_TOKENS:
        yield sentence
        return
    rows = sentence.record.split(b"\n")
    annotations = sentence.annotations.split(b"\n") if sentence.annotations else [_SPACED_ROW] * token_count
    size = math.ceil(token_count / math.ceil(token_count / MAX_SENTENCE_TOKENS))
    offset = sentence.offset
    for start in range(0, token_count, size):
        part = slice(start, start + size)
        yield LinearSentence(offset, b"\n".join(rows[part]), b"\n".join(annotations[part]))
        offset += sum(len(row.partition(b"\t")[0].decode()) for row in rows[part]) + annotations[part].count(
            _SPACED_ROW
        )
