"""Finds the pipeline for a name and version that a store has recorded.

A store is data, so nothing in it is ever used as a path. The candidates are the installed packages, the objects that
this process has passed, and the directories that this user has passed, which a file in the state directory lists.
"""

from __future__ import annotations

import importlib.metadata
import json
import os
import tempfile
from contextlib import suppress
from pathlib import Path
from typing import Any, NamedTuple

from hdstore.readers.pipelines import describe_pipeline, format_description, is_loaded_pipeline

_MAX_DIRECTORY_ENTRIES = 1000


class _Entry(NamedTuple):
    store_path: str
    description: str
    pipeline: Any  # an absolute directory, or a loaded pipeline


_loaded_pipelines: dict[tuple[str, str], Any] = {}  # by store path and description


def register_pipeline(store_path: Path, pipeline: Any, overwrite: bool) -> None:
    """Record that the user passed `pipeline` to a store. With `overwrite`, it supersedes one of equal description."""
    is_loaded = is_loaded_pipeline(pipeline)
    if is_loaded:
        description = describe_pipeline(pipeline)
    elif pipeline in _list_installed_names() or not (description := _read_description(pipeline) or ""):
        return
    key = str(store_path), description
    if not overwrite and any(entry[:2] == key for entry in _list_entries(description)):
        return
    if is_loaded:
        _loaded_pipelines[key] = pipeline
        return
    _loaded_pipelines.pop(key, None)
    entries = _read_directory_entries()
    if (new_entry := _Entry(*key, os.path.abspath(pipeline))) not in entries:
        _write_directory_entries([*(entry for entry in entries if entry[:2] != key), new_entry])


def find_pipeline(store_path: Path, description: str) -> Any:
    """Return the pipeline that was passed to this store, or an installed one of that name, or None.

    A copied or moved store gets the pipeline of other stores, unless they have several with this description.
    """
    entries = _list_entries(description)
    if own_entries := [entry for entry in entries if entry.store_path == str(store_path)]:
        return own_entries[0].pipeline
    if (name := description.partition(" ")[0]) in _list_installed_names():
        return name
    candidates = {entry.pipeline for entry in entries}
    return candidates.pop() if len(candidates) == 1 else None


def _list_entries(description: str) -> list[_Entry]:
    """Return the loaded pipelines with `description`, and then the directories that still have it."""
    loaded = [_Entry(*key, pipeline) for key, pipeline in list(_loaded_pipelines.items()) if key[1] == description]
    entries = [entry for entry in _read_directory_entries() if entry.description == description]
    valid_directories = {
        directory for directory in {entry.pipeline for entry in entries} if _read_description(directory) == description
    }
    return loaded + [entry for entry in entries if entry.pipeline in valid_directories]


def _list_installed_names() -> set[str]:
    return {entry.name for entry in importlib.metadata.entry_points(group="spacy_models")}


def _read_description(directory: str) -> str | None:
    """Return None unless `directory` is a saved pipeline."""
    with suppress(OSError, ValueError, KeyError, TypeError):
        if Path(directory, "config.cfg").is_file():
            return format_description(json.loads(Path(directory, "meta.json").read_bytes()))
    return None


def _get_registry_path() -> Path:
    from platformdirs import user_state_path

    return user_state_path("hdstore", appauthor=False) / "pipelines.json"


def _read_directory_entries() -> list[_Entry]:
    """A missing or malformed file has no entries."""
    try:
        return [_Entry(*map(str, row)) for row in json.loads(_get_registry_path().read_bytes())]
    except (OSError, ValueError, TypeError):
        return []


def _write_directory_entries(entries: list[_Entry]) -> None:
    """Replace the file atomically. If that fails, later calls must pass the directory again."""
    path = _get_registry_path()
    with suppress(OSError):
        path.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
        with tempfile.TemporaryDirectory(dir=path.parent) as directory:
            temporary_path = Path(directory, path.name)
            temporary_path.write_text(json.dumps(entries[-_MAX_DIRECTORY_ENTRIES:], indent=1))
            temporary_path.replace(path)
