"""Splits a line of the shell into arguments. Unlike in a POSIX shell, apostrophes and backslashes are usually text."""

import os
import re

# A quotation starts a word or follows "=", and its closing mark ends the word or precedes "=".
_PIECE = re.compile(
    r"""(?<![^\s=])(?:'(?P<single>.*?)'|"(?P<double>(?:\\"|[^"])*)")(?![^\s=])"""
    r"""|(?<![^\s=])(?P<unclosed>")(?=\S)"""
    + (r"""|\\(?P<escaped>['" ])""" if os.sep == "/" else r"""|\\(?P<escaped>['"])""")
    + r"|(?P<space>\s+)|."
)


def split_line(line: str) -> list[str]:
    """Raise `ValueError` if a double quotation mark is not closed."""
    words = list[str]()
    is_in_word = False
    for match in _PIECE.finditer(line):
        if match["unclosed"]:
            raise ValueError("no closing quotation mark")
        if not match["space"]:
            text = match[match.lastgroup or 0]
            text = text.replace('\\"', '"') if match.lastgroup == "double" else text
            words.append(words.pop() + text if is_in_word else text)
        is_in_word = not match["space"]
    return words


def quote_word(word: str) -> str:
    """Return the text that `split_line` reads as `word`, wherever it stands in a line."""
    if not re.search(r"""^['"]|['"](?:$|=)|=['"]|\s|\\['"]|\\$""", word):
        return word
    return '"{}"'.format(word.replace('"', '\\"'))
