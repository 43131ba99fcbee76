"""Sentences and their trees.

A sentence is three UTF-8 byte strings. Readers write them, and the catalog stores them.

`record` has a line for each token, with six tab-separated fields. Source digests cover only this part.

    dependency:    form  lemma  UPOS  XPOS  relation  head (0 for a root)
    constituency:  form  lemma  tag   _     the phrases opened before it, as "(S(NP"  how many close after it
    linear:        form  lemma  UPOS  XPOS  _  0

A linear sentence is plain text without a parse. Its tree is a chain, in which each token is the head of the next.

`annotations` is empty if every field would be "_". Otherwise it has a line for each token, with four fields:

    FEATS  multiword  DEPS  MISC

`multiword` is the form of the multiword token that starts at this token, empty for that token's later words, and "_"
outside one.

`comments` has the sentence's other lines as written: comments, multiword ranges and empty nodes.

None of the three ends with a line break, or contains an empty line or a NUL.
"""

from __future__ import annotations

import re
from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import cached_property
from typing import Annotated, Any, Literal, NamedTuple

from hdstore.annotations import build_text, is_document_key, list_comment_pairs, parse_attributes
from hdstore.errors import ArgumentError, check_count
from hdstore.metadata import Value
from hdstore.parameters import Parameter, publish

Scheme = Literal["constituency", "dependency", "linear"]
RECORD_FIELD_COUNT = 6
ANNOTATION_FIELD_COUNT = 4
ABSENT = "_"
SENTENCE_ID_KEY = "sent_id"
INFLECTED_TAG = "INFLECTED"  # of a word of plain text that differs from its lemma
DISTANCE = ""  # the relation of every path of a linear sentence; no label is empty


_PATH_CODE = re.compile(r"[01]:.+|[+-][1-9][0-9]{0,8}|(?=.)1*0*", re.DOTALL)


def describe_scheme(scheme: Scheme) -> str:
    return "plain text" if scheme == "linear" else f"{scheme} trees"


def is_path_code(text: object) -> bool:
    return isinstance(text, str) and bool(_PATH_CODE.fullmatch(text))


def check_path_code(code: str) -> None:
    if not is_path_code(code):
        examples = "1s then 0s, as in 1100; one move, as in 0:amod; or a distance in plain text, as in +2"
        raise ArgumentError(f"{code!r} is not a path code: write {examples}")


def parse_comment_metadata(comments: bytes) -> dict[str, str]:
    """Return a sentence's own metadata: its `# key = value` comments, other than `# newdoc` and `# meta::`."""
    return {key: value for key, value in list_comment_pairs(comments) if not is_document_key(key)}


class TreePath(NamedTuple):
    """The moves from one token to another. A path of several moves has no relation, or else `DISTANCE`."""

    ups: int
    downs: int
    relation: str = ABSENT

    @property
    def code(self) -> str:
        """A 1 for each move up, a 0 for each move down, and then any relation; or a signed distance."""
        if self.relation == DISTANCE:
            return f"{self.downs - self.ups:+d}"
        return "1" * self.ups + "0" * self.downs + ("" if self.relation == ABSENT else f":{self.relation}")

    @property
    def moves(self) -> int:
        return self.ups + self.downs


class Tree(NamedTuple):
    """Nodes by index: the tokens first, then any phrases. The parent of a root is -1."""

    parents: list[int]
    labels: list[str]  # a token's relation (dependency) or tag (constituency); a phrase's label
    is_chain: bool = False

    def find_route(self, start: int, end: int) -> tuple[list[int], list[int]]:
        """Return the nodes from `start` up to the lowest common ancestor, and from there down to `end`."""
        up = self._list_ancestors(start)
        down = self._list_ancestors(end)
        while len(up) > 1 and len(down) > 1 and up[-2] == down[-2]:
            up.pop()
            down.pop()
        return up, down[::-1]

    def find_path(self, start: int, end: int) -> TreePath:
        up, down = self.find_route(start, end)
        ups = len(up) - 1
        downs = len(down) - 1
        if self.is_chain:
            return TreePath(ups, downs, DISTANCE if ups + downs else ABSENT)
        return TreePath(ups, downs, self.labels[start if ups else end] if ups + downs == 1 else ABSENT)

    def _list_ancestors(self, node: int) -> list[int]:
        nodes = [node]
        while nodes[-1] >= 0:
            nodes.append(self.parents[nodes[-1]])
        return nodes


@dataclass(frozen=True, repr=False)
class Sentence:
    """A sentence, spelled as it was read, with its origin."""

    record: bytes
    scheme: Scheme
    source: str = ""
    line: int = 0
    id: str | None = None
    annotations: bytes = b""
    comments: bytes = b""
    document_metadata: Mapping[str, Value | None] = field(default_factory=dict, hash=False)  # None hides a key
    document: str | None = field(default=None, compare=False)  # the id of its document, once it is stored

    @cached_property
    def _fields(self) -> list[str]:
        return self.record.decode().replace("\n", "\t").split("\t")

    @property
    def words(self) -> list[str]:
        """The form of each token."""
        return self._fields[0::RECORD_FIELD_COUNT]

    @property
    def lemmas(self) -> list[str | None]:
        """The lemma of each token, or None where the input has none."""
        return self._get_optional_column(1)

    @property
    def tags(self) -> list[str]:
        """The tags that the model uses: UPOS, or XPOS where there is none."""
        pairs = zip(self._fields[2::RECORD_FIELD_COUNT], self._fields[3::RECORD_FIELD_COUNT], strict=True)
        return [xpos if upos == ABSENT else upos for upos, xpos in pairs]

    @property
    def xpos(self) -> list[str | None]:
        """The treebank-specific tag of each token, or None where the input has none."""
        return self._get_optional_column(3)

    @property
    def relations(self) -> list[str | None] | None:
        """The dependency label of each token. None in the other schemes."""
        return self._get_optional_column(4) if self.scheme == "dependency" else None

    @property
    def heads(self) -> list[int] | None:
        """Each token's head, counted from 1, with 0 for a root. None for a constituency tree."""
        return None if self.scheme == "constituency" else [parent + 1 for parent in self.tree.parents]

    @property
    def text(self) -> str:
        """The text as written: the `# text` comment if the tokens align with it, or else as SpaceAfter=No gives."""
        return self._text_and_spans[0] if self.annotations or b"text" in self.comments else " ".join(self.words)

    @property
    def spans(self) -> list[tuple[int, int]]:
        """Each token's (start, end) offsets in `text`. The words of a multiword token share its span."""
        return list(self._text_and_spans[1])

    @property
    def features(self) -> list[dict[str, str]]:
        """Each token's FEATS."""
        return list(map(parse_attributes, self._get_annotation_column(0)))

    @property
    def misc(self) -> list[dict[str, str]]:
        """Each token's MISC."""
        return list(map(parse_attributes, self._get_annotation_column(3)))

    @property
    def metadata(self) -> dict[str, Value]:
        """The document's metadata, and then the sentence's own. The document's value wins if both have a key."""
        merged = {**self.document_metadata, **parse_comment_metadata(self.comments), **self.document_metadata}
        return {key: value for key, value in merged.items() if value is not None}

    @cached_property
    def _text_and_spans(self) -> tuple[str, list[tuple[int, int]]]:
        return build_text(self.words, self._get_annotation_column(1), self._get_annotation_column(3), self.comments)

    @cached_property
    def tree(self) -> Tree:
        """The parent and the label of each node."""
        labels = self._fields[4::RECORD_FIELD_COUNT]
        if self.scheme == "linear":
            return Tree(list(range(-1, len(labels) - 1)), labels, is_chain=True)
        numbers = list(map(int, self._fields[5::RECORD_FIELD_COUNT]))
        if self.scheme == "dependency":
            return Tree([head - 1 for head in numbers], labels)
        tree = Tree([-1] * len(labels), self.tags)
        phrase = -1
        for token, (opened, closed) in enumerate(zip(labels, numbers, strict=True)):
            for label in opened.split("(")[1:]:
                tree.parents.append(phrase)
                tree.labels.append(label)
                phrase = len(tree.parents) - 1
            tree.parents[token] = phrase
            for _ in range(closed):
                phrase = tree.parents[phrase]
        return tree

    @publish()
    def path(
        self,
        start: Annotated[int, Parameter("The index of the first token, from 0.")],
        end: Annotated[int, Parameter("The index of the second token.")],
    ) -> str:
        """Return the path code from one token to another."""
        for name, index in (("start", start), ("end", end)):
            check_count(name, index, min_value=0, required=True, max_value=len(self) - 1)
        return self.tree.find_path(start, end).code

    def _get_annotation_column(self, column: int) -> list[str]:
        if not self.annotations:
            return [ABSENT] * len(self)
        return self.annotations.decode().replace("\n", "\t").split("\t")[column::ANNOTATION_FIELD_COUNT]

    def _get_optional_column(self, column: int) -> list[str | None]:
        return [None if value == ABSENT else value for value in self._fields[column::RECORD_FIELD_COUNT]]

    def __len__(self) -> int:
        return self.record.count(b"\n") + 1

    def __repr__(self) -> str:
        return f"Sentence({self.text!r}, source={self.source!r}, line={self.line})"


@dataclass
class SentenceBatch:
    """Consecutive sentences of one scheme, as parallel lists.

    `documents` maps the index of each sentence that starts a document to that document's metadata. The other
    sentences continue the document before them, which may have started in an earlier batch.
    """

    scheme: Scheme
    records: list[bytes] = field(default_factory=list)
    lines: list[int] = field(default_factory=list)
    ids: list[str] = field(default_factory=list)
    annotations: list[bytes] = field(default_factory=list)
    comments: list[bytes] = field(default_factory=list)
    documents: dict[int, dict[str, Any]] = field(default_factory=dict)

    def __len__(self) -> int:
        return len(self.records)

    def __getitem__(self, part: slice) -> SentenceBatch:
        indexes = range(len(self))[part]
        columns = self.records[part], self.lines[part], self.ids[part], self.annotations[part], self.comments[part]
        documents = {index - indexes.start: self.documents[index] for index in self.documents.keys() & indexes}
        return SentenceBatch(self.scheme, *columns, documents)

    def append(self, record: bytes, line: int, id: str | None, annotations: bytes = b"", comments: bytes = b"") -> None:
        self.records.append(record)
        self.lines.append(line)
        self.ids.append(id or "")
        self.annotations.append(annotations)
        self.comments.append(comments)

    def get_sentence(
        self,
        index: int,
        source: str = "",
        metadata: Mapping[str, Value | None] | None = None,
        document: str | None = None,
    ) -> Sentence:
        """`metadata` is that of the sentence's document, whose id is `document`."""
        metadata = metadata or {}
        id = None if metadata.get(SENTENCE_ID_KEY, "") is None else self.ids[index] or None
        return Sentence(
            self.records[index],
            self.scheme,
            source,
            self.lines[index],
            id,
            self.annotations[index],
            self.comments[index],
            metadata,
            document,
        )
