"""The options that determine how input is read, and the error log that applies `skip_bad`."""

from __future__ import annotations

from dataclasses import dataclass, field
from typing import Annotated, Any

from hdstore.errors import ParseError
from hdstore.parameters import NOT_IN_API, Parameter
from hdstore.readers import formats
from hdstore.readers.decoding import check_encoding
from hdstore.readers.pipelines import normalize_pipeline
from hdstore.results.report import Report

Pipeline = Annotated[
    Any,
    Parameter(
        "The spaCy pipeline that parses raw text: its name or directory. In Python, also a loaded pipeline.",
        default_text="that of the store's earlier text, if any",
        interfaces=NOT_IN_API,
        metavar="MODEL",
    ),
]
SkipBad = Annotated[bool, Parameter("Skip and list broken trees and undecodable files.")]
StripHtml = Annotated[bool, Parameter("Remove HTML tags from raw text, and decode its character references.")]
Format = Annotated[str | None, Parameter("brackets, icepahc, conllu or text.", default_text="the content decides")]
SentencePerLine = Annotated[bool, Parameter("Each line of raw text is one sentence.")]
TextField = Annotated[
    str | None,
    Parameter("The field of JSON Lines or CSV records that has the text.", default_text="text", metavar="NAME"),
]

_MAX_RECORDED_ERRORS = 10_000


@dataclass(frozen=True)
class ReadOptions:
    format: str | None = None
    encoding: str = "utf-8"
    skip_bad: bool = False
    parse: Any = None  # the spaCy pipeline for raw text: a name, a directory or a loaded object
    sentence_per_line: bool = False  # each line of raw text is one sentence
    text_field: str | None = None  # the field of JSON Lines or CSV records that is parsed; the default is "text"
    strip_html: bool = False
    language: str | None = None  # of raw text without a pipeline
    reads_text: bool = False  # otherwise raw text is skipped or refused; every option for raw text implies it

    def __post_init__(self) -> None:
        check_encoding(self.encoding)
        if self.parse is not None:
            object.__setattr__(self, "parse", normalize_pipeline(self.parse))
        is_text = formats.parse_format_name(self.format) == "text"
        if is_text or self.parse or self.sentence_per_line or self.text_field or self.strip_html:
            object.__setattr__(self, "reads_text", True)


@dataclass
class ErrorLog:
    """Collects the `errors`, `broken` and `wordless` of one input in `report`."""

    skip_bad: bool = False
    report: Report = field(default_factory=Report)
    html_line: int | None = None  # the first line of raw text with HTML that was not stripped

    def add_error(self, error: ParseError) -> None:
        """Record `error` if `skip_bad` is set; otherwise raise it."""
        if not self.skip_bad:
            raise error
        self.report.broken += 1
        if len(self.report.errors) < _MAX_RECORDED_ERRORS:
            self.report.errors.append(error)
