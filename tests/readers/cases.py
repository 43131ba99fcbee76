"""The directories of sample inputs, and helpers that write small ones."""

import gzip
import io
import tarfile
import zipfile
import zlib
from pathlib import Path

import hdstore

FORMAT_CASES = Path(__file__).parents[1] / "data" / "format-cases"
INPUT_CASES = Path(__file__).parents[1] / "data" / "input-cases"
TEXT_CASES = Path(__file__).parents[1] / "data" / "text-cases"
TREE = b"(S (NN owls))\n"


def format_row(word_id, head, form="w"):
    return f"{word_id}\t{form}\t_\tX\t_\t_\t{head}\tdep\t_\t_\n"


def read_content(directory, content, name="input.txt", **options):
    (directory / name).write_bytes(content.encode() if isinstance(content, str) else content)
    return list(hdstore.read(directory / name, **options))


def format_case_id(value):
    """Return a short test id for a byte string, or None for pytest's default."""
    return f"bytes-{zlib.crc32(value):08x}" if isinstance(value, bytes) else None


def make_gzip(content):
    return gzip.compress(content, 1, mtime=0)


def make_zip(members):
    """A member is named by a string or a `ZipInfo`, whose timestamp is a constant."""
    with zipfile.ZipFile(buffer := io.BytesIO(), "w") as archive:
        for name, content in members:
            archive.writestr(zipfile.ZipInfo(name) if isinstance(name, str) else name, content)
    return buffer.getvalue()


def make_tar(members):
    with tarfile.open(fileobj=(buffer := io.BytesIO()), mode="w") as archive:
        for name, content in members:
            entry = tarfile.TarInfo(name)
            entry.size = len(content)
            archive.addfile(entry, io.BytesIO(content))
    return buffer.getvalue()
