"""Compares spellings: shared stems, and the change of prefix and suffix between two words. No language is assumed."""

from __future__ import annotations

from difflib import SequenceMatcher
from os.path import commonprefix
from typing import NamedTuple

_MIN_STEM_LENGTH = 3
_MAX_WORD_LENGTH = 64  # the comparison takes quadratic time


class AffixChange(NamedTuple):
    old_prefix: str
    new_prefix: str
    old_suffix: str
    new_suffix: str

    def apply(self, word: str) -> str | None:
        """Return the changed word, or None if `word` lacks the old affixes."""
        stem = word[len(self.old_prefix) : len(word) - len(self.old_suffix)]
        is_applicable = stem and word == self.old_prefix + stem + self.old_suffix
        return self.new_prefix + stem + self.new_suffix if is_applicable else None

    def get_stem_prefix(self, word: str) -> str:
        """Return the start of the changed word, without the characters that a change of suffix may alter."""
        stem = word.removeprefix(self.old_prefix)
        length = len(stem) - max(len(self.old_suffix), 1) - 1
        return self.new_prefix + stem[: max(length, _MIN_STEM_LENGTH)]

    def describe(self) -> str:
        changes = [(self.old_prefix, self.new_prefix, "{}-"), (self.old_suffix, self.new_suffix, "-{}")]
        return " and ".join(
            f"{form.format(old)} becomes {form.format(new)}"
            if old and new
            else f"{form.format(old or new)} is {'removed' if old else 'added'}"
            for old, new, form in changes
            if old != new
        )


def find_affix_change(source: str, target: str) -> AffixChange | None:
    """Return the change around the words' longest common substring, or None if that is too short to be a stem."""
    if source == target or max(len(source), len(target)) > _MAX_WORD_LENGTH:
        return None
    start, target_start, length = SequenceMatcher(None, source, target, autojunk=False).find_longest_match()
    shorter = min(len(source), len(target))
    is_contained = length == shorter and (length > 1 or not source.isascii())
    if not (is_contained or (length >= max(_MIN_STEM_LENGTH, shorter / 2) and not (start and target_start))):
        return None
    return AffixChange(source[:start], target[:target_start], source[start + length :], target[target_start + length :])


def measure_shared_stem(word: str, other: str) -> float:
    """Return the share of the shorter word that is a common prefix or the other's end; 0 if that is too short."""
    if word[:2] != other[:2]:
        is_contained = word.endswith(other) or other.endswith(word)
        return 1 if is_contained and min(len(word), len(other)) >= _MIN_STEM_LENGTH else 0
    length = len(commonprefix([word, other]))
    shorter = min(len(word), len(other))
    return length / shorter if length >= min(_MIN_STEM_LENGTH, shorter) else 0
