"""Decides how a stream is read, or why it is skipped or refused.

A file that the caller named is read or refused. One found in a directory or an archive is skipped unless it is a
corpus, damaged or not. An unsupported annotated format is named, so that it is neither reported as empty nor parsed
as prose.
"""

from __future__ import annotations

import re

from hdstore.errors import ParseError
from hdstore.readers import formats
from hdstore.readers.decoding import Chunk
from hdstore.readers.formats import InputFormat
from hdstore.readers.layouts import is_vertical
from hdstore.readers.options import ReadOptions
from hdstore.readers.text_documents import DEFAULT_TEXT_FIELD, is_record_file, mentions_field
from hdstore.results.report import Skipped

_EMPTY_REASON = "holds no sentences"
RAW_TEXT_REASON = "plain text, which is not mixed with trees"
NOT_A_TREEBANK_REASON = "not a treebank"
NOT_A_CORPUS_REASON = "not a corpus"

_OTHER_VERTICAL_FORMAT = "a vertical file (one token a line) without CoNLL-U columns"
_OTHER_MARKUP_FORMAT = "XML or SGML"
_CONTROL_CHARACTER = re.compile(rb"[\x01-\x08\x0e-\x1a\x1c-\x1f]")
_NUL_PADDING = b"?" * 16
_BYTE_ORDER_MARK_BYTES = (0xFE, 0xFF)  # of UTF-16
_SIGNATURE_SAMPLE_BYTES = 1 << 14
_SAMPLE_WORD_COUNT = 100
_SIGNATURES = {
    "the NEGRA export format": r"(?m)^#(BOS \d|FORMAT \d|BOT [A-Z])",
    "CoNLL-2003": r"\A\s*-DOCSTART-",
    "Constraint Grammar output": r'\A\s*(<.*\n)*"<.+>".*\n\s+"',
    "Stanford typed dependencies": r"\A\s*[\w:]+\(\S+-\d+'*, \S+-\d+'*\)",
    "CCGbank's AUTO format": r"\A(ID=.*\n)?\(<[TL] ",
    "AMR": r"\A(#.*\n|\n)*+\(\w+ / \S+\s+:",
    "PDF": r"\A%PDF-",
    "RTF": r"\A\{\\rtf",
}
_XML_START = re.compile(r"\s*+<[?!]?[A-Za-z-][^<>]*+>")
_XML_SIGNATURES = {
    "TIGER-XML": r"<terminals\b|<nonterminal|<edgelabel\b",
    "Alpino XML": r"<alpino_ds\b",
    "FoLiA XML": r"<FoLiA\b",
    "Prague Markup Language (PML) XML": r"/pdt/pml\b",
    "TCF XML": r"<D-Spin\b",
    "NAF or KAF XML": r"<[NK]AF\b",
    "PROIEL XML": r"<proiel\b",
    "Perseus treebank XML": r"<treebank\b",
    "BNC XML": r"<bncDoc\b",
    "TEI XML": r"<(TEI|teiCorpus)\b",
    "HTML": r"(?i)<(!doctype )?html\b",
}
_PROSE_DOCUMENT = re.compile(r"\s*+<doc\b[^\n]*>\n(?:[^<\n].*+\n|\n|</?doc\b.*\n)*+.*")
_TAGGED_WORD = re.compile(r"[^\s/]+(/[A-Za-z$+*-]{1,8}\d?|_[A-Z$]{2,6}\d?|[/_][.,:])")
_TAG_COLUMN = re.compile(r"\S++( \S++){0,3}? (O|[BIESLU]-\S+|[A-Z$]{2,6})")


def select_format(head: Chunk, name: str, explicit: bool, options: ReadOptions) -> InputFormat | Skipped:
    named = formats.parse_format_name(options.format)
    # Without the "?" that replace its NULs, UTF-16 shows its format, and is then refused for its encoding.
    text = head.text.replace(b"?", b"") if head.invalid_lines else head.text
    by_suffix = formats.get_format_by_suffix(name)
    if not by_suffix and _is_binary(head) and not _identify_signature(text):
        if explicit:
            raise ParseError(name, 1, "the file is binary data, not text", "unsupported_format", format="binary")
        return Skipped(name, NOT_A_CORPUS_REASON)
    if not text or text.isspace():
        if not (explicit or by_suffix):
            return Skipped(name, NOT_A_CORPUS_REASON)
        head.check_decoded(name)
        return Skipped(name, _EMPTY_REASON)
    if named and explicit:
        return named
    if not explicit and not by_suffix and formats.is_source_code(text, name):
        return Skipped(name, "source code")
    is_table = not explicit and formats.is_data_table(text, name)
    is_tagged_rows = not by_suffix and is_vertical(text) and formats.guess_format(text, name) == "conllu"
    if is_tagged_rows and formats.lacks_conllu_rows(text):
        return _reject_format(name, explicit, _OTHER_VERTICAL_FORMAT)
    if not is_table and (detected := formats.detect_format(text)):
        return named if named and named != "text" else detected
    if options.strip_html and formats.get_suffix(name) in (".html", ".htm"):
        return "text"
    if not explicit and formats.is_documentation_file(name):
        return Skipped(name, NOT_A_CORPUS_REASON)
    guessed = None if is_table else formats.guess_format(text, name)
    is_records = not by_suffix and is_record_file(head, name)
    unsupported = _identify_signature(text)
    if not (unsupported or guessed or is_records or options.text_field):
        unsupported = _identify_annotated_text(text)
    if unsupported and not (options.strip_html and unsupported in ("HTML", _OTHER_MARKUP_FORMAT)):
        return _reject_format(name, explicit, unsupported)
    if is_records and not explicit and not guessed and not mentions_field(head, options.text_field):
        return Skipped(name, f"records without the field {options.text_field or DEFAULT_TEXT_FIELD!r}")
    is_raw_text = not by_suffix and (explicit or is_records or formats.may_be_raw_text(name))
    is_prose = named == "text" or (not named and (is_records or not formats.resembles_trees(text)))
    if options.reads_text and is_raw_text and is_prose:
        is_binary = bool(head.invalid_lines) and not (explicit or formats.get_suffix(name))
        return Skipped(name, NOT_A_CORPUS_REASON) if is_binary else "text"
    if guessed:
        return named if named and named != "text" else guessed
    if not (sample := formats.get_sample(text)):
        return Skipped(name, _EMPTY_REASON if explicit else NOT_A_CORPUS_REASON)
    if not explicit:
        return Skipped(name, RAW_TEXT_REASON if is_raw_text and is_prose else NOT_A_TREEBANK_REASON)
    head.check_decoded(name)
    line = head.get_line_number(text.find(sample))
    if is_prose:
        raise ParseError(name, line, f"this is {RAW_TEXT_REASON}", "needs_pipeline")
    raise ParseError(name, line, "this is neither a bracketed tree nor a CoNLL row", "not_a_tree")


def _reject_format(name: str, explicit: bool, format_name: str) -> Skipped:
    """Raise for a file that the caller named, and skip any other."""
    cause = f"{format_name}, which is not supported; convert it to CoNLL-U, bracketed trees or plain text"
    if explicit:
        raise ParseError(name, 1, f"the file is {cause}", "unsupported_format", format=format_name)
    return Skipped(name, cause)


def _is_binary(head: Chunk) -> bool:
    """Return whether `head` has more control characters or padding than text in any encoding."""
    if not head.invalid_lines:
        return False
    sample = head.text[:_SIGNATURE_SAMPLE_BYTES]
    first = head.invalid_lines[0]
    if first.suggested_encoding == "utf-16":  # it has a byte-order mark, or many NULs, which are now "?"
        return first.byte not in _BYTE_ORDER_MARK_BYTES and _NUL_PADDING in sample
    return 50 * len(_CONTROL_CHARACTER.findall(sample)) > len(sample)


def _identify_signature(text: bytes) -> str | None:
    """Return the name of a format that has an unmistakable marker."""
    sample = text[:_SIGNATURE_SAMPLE_BYTES].decode(errors="ignore")
    return next((name for name, pattern in _SIGNATURES.items() if re.search(pattern, sample)), None)


def _identify_annotated_text(text: bytes) -> str | None:
    """Return the name of a format that only its overall shape distinguishes from prose."""
    sample = text[:_SIGNATURE_SAMPLE_BYTES].decode(errors="ignore")
    lines = [line for line in map(str.strip, sample.split("\n")) if line and line[0] not in "<#%"]
    has_tags = bool(_XML_START.match(sample) and re.search(r"</|/>|<[?!]|<\w+ \w+=", sample))
    if has_tags and (name := next((n for n, pattern in _XML_SIGNATURES.items() if re.search(pattern, sample)), None)):
        return name
    token_rows = [
        line for line in lines if ("\t" in line and line.count(" ") < line.count("\t")) or _TAG_COLUMN.fullmatch(line)
    ]
    is_word_per_line = has_tags and "\n<s" in sample and 2 * sum(" " not in line for line in lines) > len(lines) > 0
    if (len(lines) > 1 and 3 * len(token_rows) > 2 * len(lines)) or is_word_per_line:
        return _OTHER_VERTICAL_FORMAT
    words = " ".join(lines).split(maxsplit=_SAMPLE_WORD_COUNT)[:_SAMPLE_WORD_COUNT]
    if 3 * sum(bool(_TAGGED_WORD.fullmatch(word)) for word in words) > 2 * len(words) > 2:
        return "tagged text without trees"
    return _OTHER_MARKUP_FORMAT if has_tags and not (lines and _PROSE_DOCUMENT.fullmatch(sample)) else None
