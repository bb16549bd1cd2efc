"""Finds the header among a file's first rows, and names the columns."""

import re
import unicodedata
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from statistics import multimode
from typing import TypeAlias

from engine.errors import LoadError
from engine.layout import RESERVED_PREFIX
from engine.rows.reader import quoted

MAX_COLUMNS = 1600  # as in a PostgreSQL table
HEAD_ROWS = 200
MAX_LISTED_COLUMNS = 100

Row: TypeAlias = tuple[int, list[str | None]]  # a line and its trimmed cells; not all of them are blank


@dataclass(frozen=True)
class Header:
    line: int
    cells: list[str | None]  # as written, up to the last column
    positions: dict[str, int]  # by name, in the file's order; a column that is wanted in two spellings has both


def find_header(label: str, head: Sequence[Row], wanted: Sequence[str]) -> Header:
    if not head:
        raise LoadError(f"{label} is empty: it has no header row.")
    likeliest = _likeliest(head)
    keys = {_key(name) for name in wanted}
    # A title may repeat a column's name, so the rows above the likeliest header come last.
    order = [*range(likeliest, len(head)), *reversed(range(likeliest))]
    chosen, most = likeliest, 0
    for index in order:
        cells = head[index][1][: MAX_COLUMNS + 1]
        if (found := len(keys.intersection(map(_key, [*_names(cells), *filter(None, cells)])))) > most:
            chosen, most = index, found
        if most == len(keys):
            break
    line, cells = head[chosen]
    # A blank name at the end is a column only if there is something under it.
    width = max(_extent(row[: len(cells)]) for _, row in head[chosen:])
    if width > MAX_COLUMNS:
        raise LoadError(
            f"{label}, line {line}: the header has more than {MAX_COLUMNS:,} columns, the most that a load reads."
        )
    if any("\0" in cell for cell in cells if cell):
        raise LoadError(f"{label} is not a delimited text file, or the source's encoding must be set.")
    return Header(line, cells[:width], _positions(label, line, _names(cells[:width]), wanted))


def _likeliest(head: Sequence[Row]) -> int:
    """The first row that is not a title."""
    if max(multimode(len(cells) for _, cells in head)) == 1 == len(head[0][1]):
        counts = [1] * len(head)
    else:
        counts = [sum(cell is not None for cell in cells) for _, cells in head]
    usual = max(multimode([count for count in counts if count > 1] or [1]))
    for index, (line, cells) in enumerate(head[:-1]):
        filled = [cell for cell in cells if cell]
        stands_apart = head[index + 1][0] > line + 1 or any(re.fullmatch(r"[\W\d]*\d\W*", cell) for cell in filled)
        is_title = counts[index] <= usual / 2 or (counts[index] < usual and stands_apart)
        if not is_title and not (len(filled) <= 2 and filled[0].endswith(":") and not filled[-1].endswith(":")):
            return index
    return len(head) - 1 if counts[-1] > counts[0] else 0


def _names(cells: Sequence[str | None]) -> list[str]:
    """A blank name becomes `Column 3`, and repeated ones `Amount (1)` and `Amount (2)`."""
    given = [" ".join(cell.split()) if cell else f"Column {number}" for number, cell in enumerate(cells, 1)]
    counts, numbers = Counter(given), Counter[str]()
    names = []
    for name in given:
        unique = name
        while counts[name] > 1 and unique in counts:
            numbers[name] += 1
            unique = f"{name} ({numbers[name]})"
        names.append(unique)
    return names


def _positions(label: str, line: int, names: list[str], wanted: Sequence[str]) -> dict[str, int]:
    by_key: dict[str, list[int]] = {}
    for position, name in enumerate(names):
        if name.startswith(RESERVED_PREFIX):
            raise LoadError(f"{label}, line {line}: names that start with {RESERVED_PREFIX} are Splitdeck's own.")
        by_key.setdefault(_key(name), []).append(position)
    spellings: dict[int, list[str]] = {}
    for name in wanted:
        matches = by_key.get(_key(name), [])
        matches = [position for position in matches if names[position] == name] or matches
        if len(matches) != 1:
            is_repeated = matches or _key(f"{name} (2)") in by_key
            listed = ", ".join(map(quoted, names[:MAX_LISTED_COLUMNS])) + ", …" * (len(names) > MAX_LISTED_COLUMNS)
            raise LoadError(
                f"{label} has {'more than one' if is_repeated else 'no'} column {quoted(name)}. "
                f"Its header, on line {line}, has: {listed}."
            )
        spellings.setdefault(matches[0], []).append(name)
    return {spelling: position for position, name in enumerate(names) for spelling in spellings.get(position, [name])}


def _key(name: str) -> str:
    return " ".join(unicodedata.normalize("NFC", name).casefold().split())


def _extent(cells: Sequence[str | None]) -> int:
    return max((number for number, cell in enumerate(cells, 1) if cell), default=0)
