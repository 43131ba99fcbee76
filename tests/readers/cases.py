"""The directories of sample inputs, and helpers that write small ones."""

import io
import tarfile
import zipfile
from pathlib import Path

import hdstore

FORMAT_CASES = Path(__file__).parents[1] / "data" / "format-cases"
INPUT_CASES = Path(__file__).parents[1] / "data" / "input-cases"
TREE = b"(S (NN owls))\n"


def format_row(word_id, head, form="w"):
    return f"{word_id}\t{form}\t_\tX\t_\t_\t{head}\tdep\t_\t_\n"


def read_content(directory, content, name="input.txt", **options):
    (directory / name).write_bytes(content.encode() if isinstance(content, str) else content)
    return list(hdstore.read(directory / name, **options))


def make_zip(members):
    with zipfile.ZipFile(buffer := io.BytesIO(), "w") as archive:
        for name, content in members:
            archive.writestr(name, content)
    return buffer.getvalue()


def make_tar(members):
    with tarfile.open(fileobj=(buffer := io.BytesIO()), mode="w") as archive:
        for name, content in members:
            entry = tarfile.TarInfo(name)
            entry.size = len(content)
            archive.addfile(entry, io.BytesIO(content))
    return buffer.getvalue()
