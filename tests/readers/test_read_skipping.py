import pytest

import hdstore


def test_read_skips_and_lists_what_an_import_does(store, tmp_path, capsys):
    directory = tmp_path / "trees"
    directory.mkdir()
    (directory / "a.mrg").write_text("(S (N owls) (V hunt))\n(S (N bats) (V fly)\n(S (N bees) (V hum))\n")
    (directory / "b.mrg").write_bytes("(S (N café) (V ferme))\n".encode("latin-1"))
    (directory / "c.mrg").write_text("(S (N mice) (V hide))\n")
    with pytest.raises(hdstore.ParseError):
        list(hdstore.read(directory))
    texts = [sentence.text for sentence in hdstore.read(directory, skip_bad=True)]
    notices = capsys.readouterr().err
    assert "a.mrg, line 2" in notices and "b.mrg, line 1" in notices
    store.import_files(directory, skip_bad=True)
    assert texts == [sentence.text for sentence in store.sentences()] == ["owls hunt", "bees hum", "mice hide"]
