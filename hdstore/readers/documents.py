"""Derives document boundaries and metadata from `# newdoc` and `# meta::` comments."""

from __future__ import annotations

from hdstore.annotations import parse_document_comments


class DocumentTracker:
    """Follows the comments of one input. A document that starts at a skipped sentence starts at the next one kept."""

    def __init__(self) -> None:
        self._current: dict[str, str] = {}
        self._pending: dict[str, str] | None = None
        self._pending_has_newdoc = False

    def read_comments(self, comments: bytes) -> None:
        has_newdoc, metadata = parse_document_comments(comments)
        if has_newdoc:
            is_file_header = self._pending is not None and not self._pending_has_newdoc and not self._current
            self._pending = (self._pending or {}) | metadata if is_file_header else metadata
            self._pending_has_newdoc = True
        elif metadata:
            self._pending = (self._current if self._pending is None else self._pending) | metadata

    def pop_document(self) -> dict[str, str] | None:
        """Return the metadata of the document that starts at the current sentence, if one does."""
        metadata = self._pending
        self._pending = None
        self._pending_has_newdoc = False
        if metadata is not None:
            self._current = metadata
        return metadata
