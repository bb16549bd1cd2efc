"""Finds the header among a file's first rows, and names the columns."""

import re
import unicodedata
from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from statistics import multimode
from typing import TypeAlias

from engine.errors import LoadError, MissingColumnError
from engine.layout import RESERVED_PREFIX
from engine.rows.reader import quoted

MAX_COLUMNS = 1600  # as in a PostgreSQL table
HEAD_ROWS = 200
HEAD_CHARACTERS = 4 << 20
MAX_LISTED_COLUMNS = 100

Row: TypeAlias = tuple[int, list[str | None]]  # a line and its trimmed cells; not all of them are blank
_RULED = re.compile(r":?[-=_]{3,}:?")
_UNIT = re.compile(r"[-\u2013\u2014=_:]+|[$€£¥%]")


@dataclass(frozen=True)
class Header:
    line: int
    cells: list[str | None]  # as written, up to the last column
    positions: dict[str, int]  # by name, in the file's order; a column that is wanted in two spellings has both
    underline: int = 0  # the line of a row of dashes or unit signs right below it

    @property
    def last_line(self) -> int:
        return self.underline or self.line


def head_of(rows: Iterable[Row]) -> list[Row]:
    """The rows among which the header is looked for."""
    head, characters = [], 0
    for row in rows:
        head.append(row)
        characters += sum(map(len, filter(None, row[1])))
        if len(head) == HEAD_ROWS or characters > HEAD_CHARACTERS:
            break
    return head


def find_header(label: str, head: Sequence[Row], wanted: Sequence[str], unit: str = "line") -> Header:
    if not head:
        raise LoadError(f"{label} is empty: it has no header row.")
    chosen = _naming(head, {name_key(name) for name in wanted})
    line, cells = head[chosen]
    # A blank name at the end is a column only if there is something under it.
    width = max(_extent(row) for _, row in head[chosen:] if len(row) <= len(cells))
    if any("\0" in cell for cell in cells if cell):
        raise LoadError(f"{label} is not a delimited text file, or the source's encoding must be set.")
    header = header_of(label, f"Its header, on {unit} {line}, has", cells[:width], wanted)
    underline = next((below for below, row in head[chosen + 1 : chosen + 2] if is_underline(row)), 0)
    return replace(header, line=line, underline=underline)


def is_underline(cells: Sequence[str | None]) -> bool:
    """Such as `---,---` or `,,$`. A lone dash or sign in the first cell may be a member's name."""
    return bool((not cells[0] or _RULED.fullmatch(cells[0])) and all(map(_UNIT.fullmatch, filter(None, cells))))


def header_of(label: str, listing: str, cells: list[str | None], wanted: Sequence[str]) -> Header:
    """For names that come before the first row. `listing` starts the sentence that lists them in a message."""
    if len(cells) > MAX_COLUMNS:
        raise LoadError(f"{label}: the header has more than {MAX_COLUMNS:,} columns, the most that a load reads.")
    return Header(0, cells, _positions(label, listing, unique_names(cells), wanted))


def _naming(head: Sequence[Row], keys: set[str]) -> int:
    """The row that has the most of the wanted names."""
    chosen = likeliest = _likeliest(head)
    most = 0
    # A title may repeat a column's name, so the rows above the likeliest header come last.
    for index in (*range(likeliest, len(head)), *reversed(range(likeliest))):
        cells = head[index][1]
        found = len(keys.intersection(map(name_key, [*unique_names(cells), *filter(None, cells)])))
        is_chance = index > likeliest and found == 1 and _has_figure(cells)  # one value that is spelled like a name
        if found > most and not is_chance:
            chosen, most = index, found
        if most == len(keys):
            break
    return [cells for _, cells in head].index(head[chosen][1])  # the header may come again on later pages


def _likeliest(head: Sequence[Row]) -> int:
    """The first row that is not a title."""
    if max(multimode(len(cells) for _, cells in head)) == 1 == len(head[0][1]):
        counts = [1] * len(head)
    else:
        counts = [sum(cell is not None for cell in cells) for _, cells in head]
    usual = max(multimode([count for count in counts if count > 1] or [1]))
    for index, (line, cells) in enumerate(head[:-1]):
        filled = [cell for cell in cells if cell]
        if len(filled) <= 2 and filled[0].endswith(":") and not filled[-1].endswith(":"):  # as in: Period:,March
            continue
        stands_apart = head[index + 1][0] > line + 1 or _has_figure(cells)
        is_broad = counts[index] > usual / 2 and (_extent(cells) >= usual or not stands_apart)
        if is_broad or (cells[0] is None and counts[index] == usual - 1):
            return index
    return len(head) - 1 if counts[-1] > counts[0] else 0


def _has_figure(cells: Sequence[str | None]) -> bool:
    return any(re.search(r"\d", cell) and not re.search(r"[^\W\d]", cell) for cell in cells if cell)


def unique_names(cells: Sequence[str | None]) -> list[str]:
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


def _positions(label: str, listing: str, names: list[str], wanted: Sequence[str]) -> dict[str, int]:
    by_key: dict[str, list[int]] = {}
    for position, name in enumerate(names):
        if name.startswith(RESERVED_PREFIX):
            raise LoadError(f"{label}: column names that start with {RESERVED_PREFIX} are Splitdeck's own.")
        by_key.setdefault(name_key(name), []).append(position)
    spellings: dict[int, list[str]] = {}
    for name in wanted:
        matches = by_key.get(name_key(name), [])
        matches = [position for position in matches if names[position] == name] or matches
        if len(matches) != 1:
            is_repeated = matches or name_key(f"{name} (2)") in by_key
            listed = ", ".join(map(quoted, names[:MAX_LISTED_COLUMNS])) + ", …" * (len(names) > MAX_LISTED_COLUMNS)
            reason = f"{label} has {'more than one' if is_repeated else 'no'} column {quoted(name)}."
            reason += f" {listing}: {listed}."
            raise LoadError(reason) if is_repeated else MissingColumnError(reason, name)
        spellings.setdefault(matches[0], []).append(name)
    return {spelling: position for position, name in enumerate(names) for spelling in spellings.get(position, [name])}


def name_key(name: str) -> str:
    return " ".join(unicodedata.normalize("NFC", name).casefold().split())


def _extent(cells: Sequence[str | None]) -> int:
    return max((number for number, cell in enumerate(cells, 1) if cell), default=0)
