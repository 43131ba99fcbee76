"""The stored words that a user may have meant, and the case in which a word is usually written."""

from __future__ import annotations

import re
import unicodedata
from collections import Counter, defaultdict
from collections.abc import Sequence

import numpy as np

from hdstore.corpus.corpus import Corpus

_MAX_SUGGESTIONS = 5
_MAX_MISSPELLING_LENGTH = 100
_MAX_LENGTH_DIFFERENCE = 2
_MAX_LETTER_DIFFERENCE = 3  # distinct letters that only one of two close spellings has
_MIN_CORRECTED_LENGTH = 4  # nearly every shorter word is one edit from a frequent one
_MIN_CORRECTION_COUNT = 10
_MIN_CORRECTION_RATE = 2e-5  # of all tokens
_MIN_KNOWN_LEMMA_COUNT = 3
_MAX_CASE_SAMPLE = 1000  # tokens
_MIN_LOWERCASE_SHARE = 0.1  # of a word's tokens; below it, the capitals are not just those of sentence starts

# Marks that writers may omit: Cyrillic stress and the dots of ё, Hebrew points, and Arabic vowel signs.
_OPTIONAL_MARKS = re.compile(
    "(?<=[\u0400-\u04ff])[\u0300\u0301]|(?<=[\u0435\u0415])\u0308|[\u0591-\u05bd\u05bf\u05c1\u05c2\u05c7\u064b-\u0652]"
)
_SCRIPTS_WITH_OPTIONAL_MARKS = re.compile("[\u0400-\u04ff\u0590-\u06ff]")


def list_close_spellings(corpus: Corpus, spelling: str, attribute: str) -> list[str]:
    """Return the values of `attribute` that are fewest edits from `spelling`, the more frequent first."""
    text = corpus.settings.normalize(spelling)
    if len(text) > _MAX_MISSPELLING_LENGTH:
        return []
    max_distance = (len(text) + 3) // 3 if len(text) > 2 else 1
    close_words = _rank_close_words(corpus, text, attribute, 1, min(max_distance, 3))
    words = dict.fromkeys([*find_mark_variants(corpus, text, attribute), *close_words])
    return restore_case(corpus, list(words)[:_MAX_SUGGESTIONS])


def list_corrections(corpus: Corpus, spelling: str) -> list[str]:
    """Return the frequent forms that are one edit from `spelling`, if only one token has it as its form or lemma."""
    key = corpus.settings.make_search_key(spelling)
    id = corpus.get_strings("form_key").find_id(key)
    if id is None or not _MIN_CORRECTED_LENGTH <= len(key) <= _MAX_MISSPELLING_LENGTH or not key.isalpha():
        return []
    if corpus.count_values("form_key")[id] != 1 or corpus.count_values("lemma_key")[id] > 1:
        return []
    min_count = max(_MIN_CORRECTION_COUNT, int(_MIN_CORRECTION_RATE * corpus.catalog.token_count))
    words = _rank_close_words(corpus, key, "form_key", min_count, 1)
    lemma_ids = corpus.get_column("lemma_key", corpus.find_tokens("form_key", [id]))
    if corpus.count_values("lemma_key")[lemma_ids[0]] >= _MIN_KNOWN_LEMMA_COUNT:
        # This is a rare inflection, or a misspelling that the annotation has given the right lemma.
        form_ids = corpus.lexicon.get_type_column("form_key")[corpus.lexicon.find_types("lemma_key", lemma_ids)]
        forms = corpus.get_strings("form_key").get_texts(form_ids)
        words = [word for word in words if word in forms and not _differs_by_ending(key, word)]
    return restore_case(corpus, words[:_MAX_SUGGESTIONS])


def suggest_words(corpus: Corpus, spelling: str) -> list[str]:
    """Return the close spellings of an unknown word, the corrections of a rare one, and any variants by marks."""
    key = corpus.settings.make_search_key(spelling)
    id = corpus.get_strings("form_key").find_id(key)
    if id is None or not any(corpus.count_values(name)[id] for name in ("form_key", "lemma_key", "multiword_key")):
        return list_close_spellings(corpus, spelling, "form_key")
    return restore_case(corpus, list(find_mark_variants(corpus, key, "form_key"))) or list_corrections(corpus, spelling)


def find_mark_variants(corpus: Corpus, key: str, attribute: str) -> dict[str, int]:
    """Return the frequency of each other value of `attribute` that differs from `key` only by optional marks."""
    if not _SCRIPTS_WITH_OPTIONAL_MARKS.search(key):
        return {}
    strings = corpus.get_strings(attribute)

    def index_marked_words() -> dict[str, list[str]]:
        words = defaultdict[str, list[str]](list)
        for word in strings:
            if (bare_word := _remove_optional_marks(word)) != word:
                words[bare_word].append(word)
        return words

    bare_key = _remove_optional_marks(key)
    marked_words = corpus.memoize(f"marked_words.{attribute}", index_marked_words, len(strings))
    ids = strings.map_texts({bare_key, *marked_words.get(bare_key, ())} - {key})
    counts = Counter({word: int(corpus.count_values(attribute)[id]) for word, id in sorted(ids.items())})
    return dict((+counts).most_common())


def report_other_spellings(corpus: Corpus, text: str, attribute: str) -> None:
    """Send a notice for each word of `text` that may be misspelled, or that the store also spells otherwise."""
    for spelling in text.split():
        if variants := find_mark_variants(corpus, corpus.settings.make_search_key(spelling), attribute):
            shown = ", ".join(f"{word} ({count:,})" for word, count in list(variants.items())[:_MAX_SUGGESTIONS])
            corpus.report_notice(f"{spelling!r} is also spelled {shown}, which this search does not match")
        elif corrections := list_corrections(corpus, spelling):
            corpus.report_notice(f"{spelling!r} occurs only once; did you mean {', '.join(corrections)}?")


def restore_case(corpus: Corpus, words: Sequence[str], tag: str | None = None) -> list[str]:
    """Return each normalized word as it is usually written, with `tag` if that is given: "London" for "london"."""
    lexicon = corpus.lexicon
    key_ids = corpus.get_strings("form_key").find_ids(map(corpus.settings.make_search_key, words))
    type_ids = lexicon.find_types("form_key", np.unique(key_ids[key_ids >= 0]))
    if tag is not None:
        type_ids = type_ids[corpus.lexicon.get_type_column("pos")[type_ids] == corpus.get_strings("pos").find_id(tag)]
    forms = corpus.get_strings("form").get_texts(lexicon.get_type_column("form")[type_ids])
    counts = defaultdict[str, Counter[str]](Counter)
    for form, count in sorted(zip(forms, lexicon.get_counts("type")[type_ids].tolist(), strict=True)):
        counts[corpus.settings.normalize(form)][form] += count

    def choose_form(word: str) -> str:
        is_lowercase = counts[word][word] >= _MIN_LOWERCASE_SHARE * counts[word].total()
        form = word if is_lowercase else counts[word].most_common(1)[0][0]
        return word if form == word or _only_starts_sentences(corpus, form) else form

    return list(map(choose_form, words))


def measure_edit_distances(text: str, words: Sequence[str]) -> np.ndarray:
    """Return the insertions, deletions, substitutions and adjacent transpositions from `text` to each of `words`."""
    lengths = np.fromiter(map(len, words), np.int64, len(words))
    width = int(lengths.max(initial=1))
    letters = np.array(words, f"U{width}").view(np.uint32).reshape(len(words), width).T.copy()
    offsets = np.arange(width + 1, dtype=np.int16)[:, None]
    row = np.repeat(offsets, len(words), axis=1)  # by prefix length and word
    previous_row = row
    was_equal = np.zeros(letters.shape, bool)
    for letter in text:
        is_equal = letters == ord(letter)
        next_row = row + 1
        next_row[1:] = np.minimum(next_row[1:], row[:-1] + ~is_equal)
        np.minimum(next_row[2:], previous_row[:-2] + 1, out=next_row[2:], where=is_equal[:-1] & was_equal[1:])
        previous_row = row
        row = np.minimum.accumulate(next_row - offsets) + offsets
        was_equal = is_equal
    return row[lengths, np.arange(len(words))]


def _only_starts_sentences(corpus: Corpus, form: str) -> bool:
    """Return whether the position of its tokens explains the capital of `form`, which is not tagged as a name."""
    if not form.istitle():
        return False
    token_ids = corpus.find_tokens("form", corpus.get_strings("form").find_ids([form]))[:_MAX_CASE_SAMPLE]
    is_name = corpus.get_column("pos", token_ids) == corpus.get_strings("pos").find_ids(["PROPN"])
    return not (is_name.any() or corpus.get_column("position", token_ids).any())


def _rank_close_words(corpus: Corpus, text: str, attribute: str, min_count: int, max_distance: int) -> list[str]:
    """Case is ignored. At equal distance, a word with the same letters comes first, since transposing is common."""
    counts = corpus.count_values(attribute)
    ids = np.flatnonzero(counts >= min_count)
    text = text.lower()
    letters = set(text)
    max_letter_difference = min(2 * max_distance, _MAX_LETTER_DIFFERENCE)
    length_difference = min(max_distance, _MAX_LENGTH_DIFFERENCE)
    lengths = range(len(text) - length_difference, len(text) + length_difference + 1)
    frequencies = {
        word: count
        for word, count in zip(corpus.get_strings(attribute).get_texts(ids), counts[ids].tolist(), strict=True)
        if len(word) in lengths and len(letters.symmetric_difference(word.lower())) <= max_letter_difference
    }
    distances = measure_edit_distances(text, [word.lower() for word in frequencies]).tolist()
    ranks = [
        (distance, sorted(word.lower()) != sorted(text), -count, word)
        for (word, count), distance in zip(frequencies.items(), distances, strict=True)
        if distance <= max_distance and not letters.isdisjoint(word.lower())
    ]
    ranks.sort()
    return [word for distance, _, _, word in ranks if distance <= max(ranks[0][0], 1)]


def _differs_by_ending(first: str, second: str) -> bool:
    length = max(len(first), len(second)) - 1
    return first[:length] == second[:length]


def _remove_optional_marks(word: str) -> str:
    return unicodedata.normalize("NFC", _OPTIONAL_MARKS.sub("", unicodedata.normalize("NFD", word)))
