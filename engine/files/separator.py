"""Finds what separates a file's fields."""

import csv
import re
from collections.abc import Sequence
from itertools import islice

from engine.errors import LoadError
from engine.files.header import HEAD_ROWS, name_key
from engine.rows.reader import quoted

# The least likely to be part of a name comes first.
SEPARATORS = {"\t": "tabs", ";": "semicolons", "|": "bars", ",": "commas"}
_ANY = "".join(SEPARATORS)
_SEP_LINE = re.compile(r'"?sep=([^\r\n"])"?[\t;|, ]*(?:[\r\n]|$)', re.IGNORECASE)


def find_separator(start: str, setting: str | None, wanted: Sequence[str]) -> tuple[str, int]:
    """The separator, and how many lines at the start of the file only announce it."""
    announced = _SEP_LINE.match(start)
    separator = setting or (announced[1] if announced else _sniffed(start, wanted))
    if len(separator) != 1 or separator in '"\r\n':
        raise LoadError(f"The separator must be one character, and no quote or line break; it is {quoted(separator)}.")
    return separator, int(bool(announced))


def _sniffed(start: str, wanted: Sequence[str]) -> str:
    sniffer = csv.Sniffer()
    sniffer.preferred = list(SEPARATORS)
    try:
        return sniffer.sniff(_header_lines(start, wanted), _ANY).delimiter
    except csv.Error:  # a single column
        return ","


def _header_lines(start: str, wanted: Sequence[str]) -> str:
    """The separators of the likely header and of a like row below it. Titles and decimal commas mislead the sniffer."""
    rows = (found[0] for found in islice(re.finditer(r'(?:"[^"]*+"|[^\r\n])++', start), HEAD_ROWS))
    names = set(map(name_key, wanted))
    hits, shapes = [], []
    for row in rows:
        hits.append(len(names.intersection(map(name_key, re.split(f'["{_ANY}]', row)))))
        shapes.append(re.sub(f'"[^"]*+"|[^"{_ANY}]+|"', "", row))
    if not shapes:
        return ""
    is_like_next = [
        any(shape.count(each) == below.count(each) > 0 for each in SEPARATORS)
        for shape, below in zip(shapes, [*shapes[1:], ""], strict=True)
    ]
    has_columns = 2 * shapes.count("") <= len(shapes)
    index = max(range(len(shapes)), key=lambda at: (hits[at], is_like_next[at], has_columns and bool(shapes[at])))
    return "\n".join(shapes[index : index + 1 + is_like_next[index]])
