"""Decides how a stream is read, or why it is skipped or refused.

A file that the caller named is read or refused. One found in a directory or an archive is skipped unless it is a
corpus, damaged or not.
"""

from __future__ import annotations

from hdstore.errors import ParseError
from hdstore.readers import formats
from hdstore.readers.decoding import Chunk
from hdstore.readers.formats import InputFormat
from hdstore.readers.options import ReadOptions
from hdstore.readers.text_documents import DEFAULT_TEXT_FIELD, is_record_file, mentions_field
from hdstore.readers.unsupported import identify_annotated_text, identify_signature
from hdstore.results.report import Skipped

_EMPTY_REASON = "holds no sentences"
RAW_TEXT_REASON = "raw text, which requires a spaCy pipeline"
NOT_A_TREEBANK_REASON = "not a treebank"
NOT_A_CORPUS_REASON = "not a corpus"


def select_format(head: Chunk, name: str, explicit: bool, options: ReadOptions) -> InputFormat | Skipped:
    named = formats.parse_format_name(options.format)
    # Without the "?" that replace its NULs, UTF-16 shows its format, and is then refused for its encoding.
    text = head.text.replace(b"?", b"") if head.invalid_lines else head.text
    by_suffix = formats.get_format_by_suffix(name)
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
    if not is_table and (detected := formats.detect_format(text)):
        return named if named and named != "text" else detected
    if not explicit and formats.is_documentation_file(name):
        return Skipped(name, NOT_A_CORPUS_REASON)
    guessed = None if is_table else formats.guess_format(text, name)
    is_records = not by_suffix and is_record_file(head, name)
    unsupported = identify_signature(text)
    if not (unsupported or guessed or is_records or options.text_field):
        unsupported = identify_annotated_text(text)
    if unsupported:
        cause = f"{unsupported}, which is not supported; convert it to CoNLL-U, bracketed trees or plain text"
        if explicit:
            raise ParseError(name, 1, f"the file is {cause}", "unsupported_format", format=unsupported)
        return Skipped(name, cause)
    if is_records and not explicit and not guessed and not mentions_field(head, options.text_field):
        return Skipped(name, f"records without the field {options.text_field or DEFAULT_TEXT_FIELD!r}")
    is_raw_text = not by_suffix and (explicit or is_records or formats.may_be_raw_text(name))
    if options.parse and is_raw_text and named in (None, "text"):
        return "text"
    if guessed:
        return named if named and named != "text" else guessed
    if not (sample := formats.get_sample(text)):
        return Skipped(name, _EMPTY_REASON if explicit else NOT_A_CORPUS_REASON)
    if not explicit:
        return Skipped(name, RAW_TEXT_REASON if is_raw_text else NOT_A_TREEBANK_REASON)
    head.check_decoded(name)
    line = head.get_line_number(text.find(sample))
    raise ParseError(name, line, "this is neither a bracketed tree nor a CoNLL row", "needs_pipeline")
