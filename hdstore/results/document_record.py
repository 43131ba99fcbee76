"""The record form of a stored document: JSON that an upsert reads back without loss."""

import re
from collections.abc import Iterator
from dataclasses import replace
from typing import Any

from hdstore.annotations import delete_comments
from hdstore.results.sources import StoredDocument
from hdstore.sentence import ABSENT, Sentence

RECORD_FIELDS = ("id", "source", "text", "metadata", "trees")
SENTENCE_BYTE_FIELDS = ("record", "annotations", "comments")

_BRACKET_ESCAPES = str.maketrans({"(": "-LRB-", ")": "-RRB-"})
_UNWRITABLE_LEAF = re.compile(r"\s|\\[/*]|-[LR][RCS]B-|^/[.?]$")  # the bracket reader would split or rewrite it
_NODE_ID = re.compile(r"([0-9]{1,9})([-.])[0-9]+\t")  # of a multiword range or an empty node


def format_document_record(document: StoredDocument) -> dict[str, Any]:
    values = document.id, document.source, document.text, document.metadata, list(map(format_tree, document.sentences))
    return dict(zip(RECORD_FIELDS, values, strict=True))


def format_tree(sentence: Sentence) -> str | dict[str, str | None]:
    """Return CoNLL-U or brackets, or the attributes of a sentence that neither can express. Unset keys are omitted."""
    if unset_keys := {key for key, value in sentence.document_metadata.items() if value is None}:
        sentence = replace(sentence, comments=delete_comments(sentence.comments, unset_keys))
    if sentence.scheme == "dependency" and _fits_conllu(sentence):
        return "\n".join(_iter_conllu_lines(sentence)) + "\n"
    if sentence.scheme == "constituency" and _fits_brackets(sentence):
        return " ".join(_iter_bracketed_tokens(sentence))
    attributes = {name: getattr(sentence, name).decode() for name in SENTENCE_BYTE_FIELDS}
    return {"scheme": sentence.scheme, "id": sentence.id, **attributes}


def _fits_conllu(sentence: Sentence) -> bool:
    """Lines that were kept from a file with other columns do not."""
    lines = sentence.comments.decode().split("\n") if sentence.comments else []
    return all(
        "global.columns" not in line if line.startswith("#") else _NODE_ID.match(line) and line.count("\t") == 9
        for line in lines
    )


def _fits_brackets(sentence: Sentence) -> bool:
    has_extras = sentence.id or sentence.comments or sentence.annotations or any(sentence.lemmas)
    return not (has_extras or any(map(_UNWRITABLE_LEAF.search, sentence.words)))


def _iter_conllu_lines(sentence: Sentence) -> Iterator[str]:
    """A multiword range precedes its first word, and an empty node follows its word."""
    lines: list[tuple[float, str]] = []
    for line in sentence.comments.decode().split("\n") if sentence.comments else ():
        match = _NODE_ID.match(line)
        lines.append((int(match[1]) + (-0.25 if match[2] == "-" else 0.25) if match else -1, line))
    annotations = sentence.annotations.decode().split("\n") if sentence.annotations else []
    for index, row in enumerate(sentence.record.decode().split("\n")):
        form, lemma, upos, xpos, relation, head = row.split("\t")
        features, _, dependencies, misc = annotations[index].split("\t") if annotations else [ABSENT] * 4
        cells = str(index + 1), form, lemma, upos, xpos, features, head, relation, dependencies, misc
        lines.append((index + 1, "\t".join(cells)))
    return (line for _, line in sorted(lines, key=lambda item: item[0]))


def _iter_bracketed_tokens(sentence: Sentence) -> Iterator[str]:
    for row in sentence.record.decode().split("\n"):
        form, _, tag, _, opened, closed_count = row.split("\t")
        phrases = "".join(f"({label} " for label in opened.split("(")[1:])
        yield f"{phrases}({tag} {form.translate(_BRACKET_ESCAPES)}){')' * int(closed_count)}"
