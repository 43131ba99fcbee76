"""Detects a file's format from its content and name."""

from __future__ import annotations

import os
import re
from typing import Literal

from hdstore.errors import check_choice

InputFormat = Literal["brackets", "icepahc", "conllu", "text"]

_FORMATS: dict[str, InputFormat] = {
    "brackets": "brackets",
    "bracketed": "brackets",
    "ptb": "brackets",
    "icepahc": "icepahc",
    "conllu": "conllu",
    "conllup": "conllu",
    "conllx": "conllu",
    "conll": "conllu",
    "text": "text",
}
_FORMATS_BY_SUFFIX: dict[str, InputFormat] = {
    **dict.fromkeys((".mrg", ".ptb", ".tree", ".trees", ".parse", ".psd", ".fid", ".prd", ".penn"), "brackets"),
    **dict.fromkeys((".conll", ".conllu", ".conllup", ".conllx", ".conll06", ".conll09"), "conllu"),
}
_COMPRESSION_SUFFIX = re.compile(r"\.(gz|bz2|xz|zst)$")
_DOCUMENTATION = re.compile(
    r"(readme|licen[sc]e|copying|copyright|changelog|changes|contributing|authors|notice|citation|makefile"
    r"|stats|statistics)([-_. ].*)?|.*\.(md|rst|html?|pdf|json|ya?ml|log|tex|bib)"
)
_CODE_SUFFIX = re.compile(r"\.(lisp|lsp|cl|el|scm|ss|rkt|cljs?|edn|py|ipynb|pl|pm|sh|rb|r|java|js|c|h|cpp|ml|hs)")
_LOWERCASE_OPERATOR = re.compile(rb"\([a-z]")
_NON_TREE_LIST = re.compile(rb"\((?=[^\s()]++(?:\s*+\)|\s++[^\s()]++\s++[^\s)]))")  # (f), (f a b) or (f a (g))
_PREAMBLE = re.compile(rb"(?:\s+|[#;%].*|//.*|\*x\*.*|<[^>\n]*>(?![ \t]*[(<]).*|<[^>\n]*>|/~?\*[\s\S]*?\*~?/)*+")
_TREE = re.compile(rb"\(\s*+[^\s()]*+\s*+\(\s*+[^\s()]*+\s*+(\(|[^\s()]++\s*+\))")
_TREE_LINE = re.compile(rb"^[ \t]*+" + _TREE.pattern, re.MULTILINE)
_ROW = re.compile(rb"^ *+\d++([-.]\d++)?((\t[^\t\n]*+){5}|( ++\S++){5} ++\d++( ++\S++){3} *+$)", re.MULTILINE)
_TEN_COLUMN_ROW = re.compile(rb"^1(\t[^\t\n]*+){5}\t\d++\t[^\t\n\d][^\t\n]*+(\t[^\t\n]*+){2}$", re.MULTILINE)
_LABELLED_BRACKET = re.compile(rb"\([A-Z][A-Z$0-9=-]*+(?:\s|\()")
_NUMBERED_ROW = re.compile(rb" *+\d++(?:[-.]\d++)?(?:(?:\t[^\t]*+){2}|(?: ++\S++)*? ++_ )")
COLUMN_DECLARATION = re.compile(rb"# ?global\.columns ?=(.*)")
_SAMPLE_BYTES = 1 << 16
_SHAPE_SAMPLE_BYTES = 1 << 11


def parse_format_name(name: str | None) -> InputFormat | None:
    if name is None:
        return None
    check_choice("format", name.lower() if isinstance(name, str) else name, list(_FORMATS))
    return _FORMATS[name.lower()]


def remove_compression_suffix(name: str) -> str:
    return _COMPRESSION_SUFFIX.sub("", name)


def _get_file_name(name: str) -> str:
    return remove_compression_suffix(os.path.basename(name).lower())


def get_suffix(name: str) -> str:
    """Return the lower-case suffix that precedes any compression suffix."""
    return os.path.splitext(_get_file_name(name))[1]


def get_format_by_suffix(name: str) -> InputFormat | None:
    return _FORMATS_BY_SUFFIX.get(get_suffix(name))


def is_documentation_file(name: str) -> bool:
    return not get_format_by_suffix(name) and bool(_DOCUMENTATION.fullmatch(_get_file_name(name)))


def may_be_raw_text(name: str) -> bool:
    return get_suffix(name) in ("", ".txt", ".text")


def is_data_table(text: bytes, name: str) -> bool:
    """Whether a CSV or TSV file has neither CoNLL-U's ten columns nor a declaration of others."""
    if get_suffix(name) not in (".csv", ".tsv") or COLUMN_DECLARATION.search(text, 0, _SAMPLE_BYTES):
        return False
    return not _TEN_COLUMN_ROW.search(get_sample(text))


def is_source_code(text: bytes, name: str) -> bool:
    """Recognize scripts, and S-expressions that have lower-case operators and lists that no tree has."""
    sample = get_sample(text)
    if text.startswith(b"#!") or (_CODE_SUFFIX.fullmatch(get_suffix(name)) and not _ROW.match(sample)):
        return True
    list_count = sample.count(b"(")
    if not sample.startswith(b"(") or 2 * len(_LOWERCASE_OPERATOR.findall(sample)) <= list_count:
        return False
    return 8 * len(_NON_TREE_LIST.findall(sample)) > list_count


def find_content_start(text: bytes) -> int:
    """Return the offset after any banner, comments and tags."""
    return _PREAMBLE.match(text).end()  # type: ignore[union-attr]


def get_sample(text: bytes) -> bytes:
    start = find_content_start(text)
    return text[start : start + _SAMPLE_BYTES]


def is_sample_sufficient(text: bytes) -> bool:
    """Whether `text` suffices to detect the format. A pipe may deliver a tree line by line."""
    start = get_sample(text)
    return bool(start) and (not start.startswith(b"(") or b")" in start or len(start) == _SAMPLE_BYTES)


def detect_format(text: bytes) -> InputFormat | None:
    """Return the format of the first tree or row, if `text` starts with one."""
    start = get_sample(text)
    if _TREE.match(start):
        return "brackets"
    if text.find(b"#BOS ", 0, find_content_start(text)) >= 0:  # NEGRA, whose first word may be a number
        return None
    if _ROW.match(start) or COLUMN_DECLARATION.search(text, 0, _SAMPLE_BYTES) or text.startswith(b"#begin document"):
        return "conllu"
    return None


def guess_format(text: bytes, name: str) -> InputFormat | None:
    """Return the likely format of a file with a malformed start, so that its parser reports the error."""
    start = get_sample(text)
    if _TREE_LINE.search(start) or re.match(rb"\(\s*+[^\s()]*+\s*+[^\s()]*+\s*+\)\s*+(\(|$)", start):
        return "brackets"
    return "conllu" if _ROW.search(start) else get_format_by_suffix(name)


def lacks_conllu_rows(text: bytes) -> bool:
    """Return whether at most half of a vertical file's token lines have CoNLL-U's columns, and it declares none.

    A number can look like an ID, so one line does not determine the layout.
    """
    if COLUMN_DECLARATION.search(text, 0, _SAMPLE_BYTES):
        return False
    lines = [line.strip() for line in get_sample(text).split(b"\n")]
    rows = [line for line in lines if line and not line.startswith((b"<", b"#"))]
    return 2 * sum(bool(_ROW.match(row)) and row.count(b"\t") < 10 for row in rows) <= len(rows)


def resembles_trees(text: bytes) -> bool:
    """Return whether `text` consists mostly of brackets or rows, malformed or not. Prose may quote a tree."""
    sample = get_sample(text)[:_SHAPE_SAMPLE_BYTES]
    if 5 * len(_LABELLED_BRACKET.findall(sample)) > len(sample.split()):
        return True
    lines = [line for line in sample.split(b"\n") if line.strip() and not line.startswith(b"#")]
    return 2 * sum(bool(_NUMBERED_ROW.match(line) or _TREE_LINE.match(line)) for line in lines) > len(lines)
