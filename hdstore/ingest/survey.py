"""Examines the inputs of an import before anything is parsed or stored, and divides the parsing into parts."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterator
from contextlib import suppress
from typing import NamedTuple

from hdstore.arrays import batch_by_size
from hdstore.errors import HdstoreError
from hdstore.ingest.staging import StagingOptions, Stamps, compute_stamp
from hdstore.readers.archives import NamedStream, iter_streams
from hdstore.readers.members import Member, open_member
from hdstore.readers.paths import InputFile, translate_read_errors
from hdstore.readers.raw_text import CHARACTERS_PER_TASK
from hdstore.resources import Resources

_MAX_PARTS_PER_ARCHIVE = 32  # each part unpacks the archive again


class FileSurvey(NamedTuple):
    file: InputFile
    character_counts: Counter[str]  # of the text to parse, by member name; it has every member, in order
    text_names: list[str]  # of the sources that the parser will produce
    error: HdstoreError | None  # the first; reading the file raises it again


class FilePart(NamedTuple):
    """A file, or consecutive members of an archive. An interrupted import keeps the parts that are finished."""

    file: InputFile
    member_names: frozenset[str] | None  # None for all
    character_count: int


def get_parsing_window(resources: Resources) -> int:
    """Return the number of characters that keeps every worker busy. Files that total less share a commit."""
    return 2 * resources.workers * CHARACTERS_PER_TASK


def check_name_pattern(file: InputFile, options: StagingOptions) -> None:
    """Raise if a member that would be read does not match `options.name_pattern`. Reading reports other errors."""
    pattern = options.name_pattern
    assert pattern
    unmatched_name = None
    with suppress(HdstoreError), translate_read_errors(file.name):
        if not file.path.is_file():
            return
        with open(file.path, "rb") as raw:
            for item in iter_streams(file.name, raw, file.explicit):
                is_unmatched = isinstance(item, NamedStream) and pattern.match_path(item.name) is None
                if is_unmatched and isinstance(open_member(item, options.read_options), Member):  # type: ignore[arg-type]
                    unmatched_name = item.name
                    break
    if unmatched_name:
        pattern.extract_metadata(unmatched_name)


def survey_file(file: InputFile, options: StagingOptions, stamps: Stamps) -> FileSurvey:
    """Measure the raw text of the members whose stamps differ from those in `stamps`."""
    counts = Counter[str]()
    text_names = []
    try:
        if file.path.is_file():
            with translate_read_errors(file.name), open(file.path, "rb") as raw:
                stamp = compute_stamp(raw, options, None)[0]
                raw.seek(0)
                for item in iter_streams(file.name, raw, file.explicit):
                    counts[item.name] += 0
                    name = options.get_source_name(file, item.name)
                    if isinstance(item, NamedStream) and stamps.get(name) != stamp:
                        member = open_member(item, options.read_options)
                        if isinstance(member, Member) and member.format == "text":
                            counts[item.name] += member.count_characters()
                            text_names.append(name)
    except HdstoreError as error:
        return FileSurvey(file, counts, text_names, error)
    return FileSurvey(file, counts, text_names, None)


def iter_file_parts(survey: FileSurvey, min_character_count: int) -> Iterator[FilePart]:
    counts = survey.character_counts
    size = max(min_character_count, counts.total() / _MAX_PARTS_PER_ARCHIVE)
    groups = list(batch_by_size(counts, counts.__getitem__, size))
    if survey.error or len(groups) <= 1:
        yield FilePart(survey.file, None, counts.total())
        return
    for names in groups:
        yield FilePart(survey.file, frozenset(names), sum(map(counts.__getitem__, names)))
