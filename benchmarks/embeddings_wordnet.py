"""Reads WordNet 3.0's database files from $WNSEARCHDIR, by default those of Debian's package wordnet-base."""

import os
from collections import defaultdict
from pathlib import Path

Synset = tuple[str, str]  # part of speech, and byte offset
_FILE_SUFFIXES = {"n": "noun", "v": "verb", "a": "adj", "r": "adv"}
_HYPERNYM = "@"
_HYPONYM = "~"
_ANTONYM = "!"
_SIMILAR_TO = "&"
_SENSE_COUNT = 4


class WordNet:
    def __init__(self) -> None:
        directory = Path(os.environ.get("WNSEARCHDIR", "/usr/share/wordnet"))
        self._senses: dict[str, list[Synset]] = defaultdict(list)
        self._lemmas: dict[Synset, list[str]] = {}
        self._pointers: dict[tuple[Synset, str], list[Synset]] = defaultdict(list)
        for pos, suffix in _FILE_SUFFIXES.items():
            for fields in _read_rows(directory / f"index.{suffix}"):
                self._senses[fields[0]] += [(pos, offset) for offset in fields[-int(fields[2]) :]]
            for fields in _read_rows(directory / f"data.{suffix}"):
                synset = (pos, fields[0])
                end = 4 + 2 * int(fields[3], 16)
                self._lemmas[synset] = [lemma.partition("(")[0].lower() for lemma in fields[4:end:2]]
                for start in range(end + 1, end + 1 + 4 * int(fields[end]), 4):
                    symbol, offset, target_pos = fields[start : start + 3]
                    self._pointers[synset, symbol].append((target_pos.replace("s", "a"), offset))

    def count_senses(self, lemma: str) -> int:
        """Return the number of senses in all parts of speech."""
        return len(self._senses[lemma])

    def list_synonyms(self, lemma: str, pos: str) -> list[str]:
        """Return the other lemmas of the first sense that has the part of speech `pos`."""
        senses = [sense for sense in self._senses[lemma] if sense[0] == pos]
        return [other for sense in senses[:1] for other in self._lemmas[sense] if other != lemma]

    def find_related(self, lemma: str, pos: str | None) -> set[str]:
        """Return the synonyms, antonyms, hypernyms, hyponyms, co-hyponyms and similar words of the first senses.

        Without `pos`, the noun senses are the first.
        """
        synsets = []
        for sense in [sense for sense in self._senses[lemma] if pos in (None, sense[0])][:_SENSE_COUNT]:
            synsets.append(sense)
            for symbol in (_HYPERNYM, _HYPONYM, _ANTONYM, _SIMILAR_TO):
                synsets += self._pointers[sense, symbol]
            for hypernym in self._pointers[sense, _HYPERNYM]:
                synsets += self._pointers[hypernym, _HYPONYM]
        return {other for synset in synsets for other in self._lemmas[synset]} - {lemma}


def _read_rows(path: Path) -> list[list[str]]:
    return [line.split() for line in path.read_text("ascii").splitlines() if not line.startswith(" ")]
