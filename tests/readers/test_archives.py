"""Directories, compression and archives."""

import io
import os
import stat
import zipfile

import pytest
import zstandard

import hdstore
from hdstore.readers.members import Member, ReadOptions, iter_members
from hdstore.readers.paths import find_input_files, make_source_name
from tests.readers.cases import TREE, format_case_id, make_gzip, make_tar, make_zip, read_content


class Pipe:
    """A stream that can only be read forward."""

    def __init__(self, content):
        self.read = io.BytesIO(content).read


def list_members(content):
    """Map each member's name to its sentence count, or to the reason for which it is skipped."""
    members = iter_members("a", Pipe(content), ReadOptions())
    return {m.name: sum(map(len, m.iter_batches())) if isinstance(m, Member) else m.reason for m in members}


def test_a_piped_zip_is_read_without_its_symlinks():
    link = zipfile.ZipInfo("link.mrg")
    link.external_attr = (stat.S_IFLNK | 0o777) << 16
    content = make_zip([("b.mrg", TREE), (link, "b.mrg")])
    assert list_members(content) == list_members(make_gzip(content))
    assert list_members(content) == {"a/b.mrg": 1, "a/link.mrg": "not a regular file"}


def test_a_tar_may_contain_other_archives_and_stray_files():
    members = [
        ("inner.zip", make_zip([("b.mrg", TREE * 2)])),
        ("c.mrg.zst", zstandard.compress(TREE)),
        ("paper.docx", make_zip([("word/document.xml", "<w/>")])),
        ("model.zst", zstandard.compress(bytes(range(256)))),
        ("old.7z", b"7z\xbc\xaf"),
        ("not-to-release/x.mrg", TREE),
        ("not-to-release/y.mrg", TREE),
    ]
    found = list_members(make_tar(members))
    assert {name: count for name, count in found.items() if isinstance(count, int)} == {
        "a/inner.zip/b.mrg": 2,
        "a/c.mrg.zst": 1,
    }
    assert list(found)[2:] == ["a/paper.docx", "a/model.zst", "a/old.7z", "a/not-to-release"]


def test_read_takes_the_last_version_of_a_tar_member(tmp_path):
    content = make_tar([("a.mrg", b"(S (NN old"), ("b.mrg", TREE), ("./a.mrg", b"(S (NN new))")])
    assert [sentence.text for sentence in read_content(tmp_path, content, "updated.tar")] == ["owls", "new"]


def test_zstandard_frames_are_concatenated_and_checked(tmp_path):
    frame = zstandard.compress(b"".join(b"(S (NN w%d))\n" % (index**3) for index in range(900)))
    assert len(read_content(tmp_path, frame * 2, "a.zst")) == 1800
    for damaged in (frame[:-5], frame + frame[:40], frame + b"garbage"):
        with pytest.raises(hdstore.FileError, match="damaged or truncated"):
            read_content(tmp_path, damaged, "a.zst")


@pytest.mark.parametrize("window_log", [28, 31])
def test_zstandard_with_a_long_window_is_read(tmp_path, window_log):
    compressor = zstandard.ZstdCompressor().compressobj()
    frame = bytearray(compressor.compress(TREE) + compressor.flush())
    frame[5] = (window_log - 10) << 3  # the window descriptor, as `zstd --long` writes it for a pipe
    assert zstandard.get_frame_parameters(frame).window_size == 1 << window_log
    assert len(read_content(tmp_path, bytes(frame), "a.zst")) == 1


def test_a_linked_file_is_named_after_the_directory_of_the_link(tmp_path, monkeypatch):
    (tmp_path / "real").mkdir()
    (tmp_path / "target.mrg").write_bytes(TREE)
    (tmp_path / "real" / "a.mrg").symlink_to(tmp_path / "target.mrg")
    (tmp_path / "alias").symlink_to(tmp_path / "real")
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("HOME", str(tmp_path))
    expected = str(tmp_path / "real" / "a.mrg")
    assert make_source_name("alias/a.mrg") == make_source_name("~/real/a.mrg") == expected
    assert [file.name for file in find_input_files(["real/", "alias/.", "real/a.mrg"])] == [expected] * 3
    assert find_input_files("alias") == [(tmp_path / "alias" / "a.mrg", str(tmp_path / "alias" / "a.mrg"), False)]
    assert make_source_name("/") == os.sep


@pytest.mark.parametrize("paths", [5, [None], b"a.mrg", "a\0b", "", "missing"], ids=format_case_id)
def test_an_invalid_path_is_refused(paths):
    with pytest.raises((hdstore.ArgumentError, hdstore.FileError)):
        find_input_files(paths)
