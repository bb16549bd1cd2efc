"""What a source must offer for its rows to be converted: text, in bounded packages."""

from collections.abc import Iterator, Mapping, Sequence
from typing import Any, Protocol, runtime_checkable

import polars as pl

from engine.layout import LINE, RESERVED_PREFIX
from engine.sources import FileSource

# Only in a package that has short rows: the names of the columns that each row ends before.
LACKS = f"{RESERVED_PREFIX}lacks"
# In front of a column's name, if its cells are not all text: "number" for one stored as such, which has a decimal point
# whatever the file's mark, and "error" for a spreadsheet's error.
NATURE = f"{RESERVED_PREFIX}nature:"
NOT_CALCULATED = "is a formula that was never calculated; open the workbook in Excel and save it"
MAX_QUOTED_CHARACTERS = 60


class Reader(Protocol):
    label: str  # names the source in messages
    columns: list[str]
    key: Sequence[str]  # the columns that `place` needs, besides LINE
    notes: list[str]  # how the source was read, for logs and previews
    progress: float  # from 0 to 1

    def packages(self, columns: Sequence[str]) -> Iterator[pl.DataFrame]:
        """These columns as String, then LINE, which never falls from row to row. No package is empty."""

    def place(self, row: Mapping[str, Any]) -> str:
        """Where an administrator finds this row."""


@runtime_checkable
class FileReader(Reader, Protocol):
    """A source that people may have typed, so that its formats must be found out. It can be read more than once."""

    source: FileSource  # with the separator that was found
    stated_types: dict[str, str]  # of the columns whose type the file itself declares

    def look_ahead(self, columns: Sequence[str]) -> Iterator[pl.DataFrame]:
        """The packages from the first one on, without moving `progress`."""


def row_by_key(label: str, key: Sequence[str], row: Mapping[str, Any]) -> str:
    """Where an administrator finds a row of a database."""
    if not key:
        return f"{label}, row {row[LINE]}"
    values = (f"{name} = {'NULL' if row[name] is None else quoted(row[name])}" for name in key)
    return f"{label}, row with {' and '.join(values)}"


def quoted(text: str) -> str:
    """A value for a message: short, on one line, and fit to be stored in PostgreSQL."""
    shown = "".join(each if each.isprintable() else ascii(each)[1:-1] for each in text[:MAX_QUOTED_CHARACTERS])
    return f'"{shown}…"' if len(text) > MAX_QUOTED_CHARACTERS else f'"{shown}"'
