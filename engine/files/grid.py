"""What all readers of files share. Each cuts its file into rows and cells, and finds the header among them."""

from abc import ABC, abstractmethod
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

import polars as pl

from engine.files.content import Content
from engine.files.header import Header
from engine.layout import LINE
from engine.rows.reader import LACKS, NATURE
from engine.sources import FileSource

CELL_COUNT = "count"
MAX_PACKAGE_CELLS = 1 << 20


class GridReader(ABC):
    header: Header
    unit = "line"

    def __init__(self, content: Content, source: FileSource, wanted: Sequence[str]) -> None:
        self.label, self.source = content.label, source
        self.key: Sequence[str] = ()
        self.notes: list[str] = []
        self.progress = 0.0
        self.stated_types: dict[str, str] = {}
        self.header = self.open(content, wanted)
        self.columns = list(self.header.positions)
        if line := self.header.underline:
            self.notes.append(f"{self.unit.title()} {line} has only dashes or unit signs, and is left out.")

    @classmethod
    @abstractmethod
    def reads(cls, content: Content, source: FileSource) -> bool:
        """Whether the file is of this reader's kind. Its name says nothing: many an .xls is text."""

    @abstractmethod
    def open(self, content: Content, wanted: Sequence[str]) -> Header: ...

    @abstractmethod
    def tables(self, positions: Sequence[int]) -> Iterator[tuple[pl.DataFrame, float]]:
        """The rows below the header, each table with the share of the file that has been read.

        A table has LINE, and trimmed text in the columns "0", "1" ..., at least at these positions. It may have
        CELL_COUNT for short rows, and NATURE in front of a column's number.
        """

    def packages(self, columns: Sequence[str]) -> Iterator[pl.DataFrame]:
        for package, self.progress in self._packages(columns):  # noqa: B020
            yield package
        self.progress = 1.0

    def look_ahead(self, columns: Sequence[str]) -> Iterator[pl.DataFrame]:
        return (package for package, _ in self._packages(columns))

    def place(self, row: Mapping[str, Any]) -> str:
        return f"{self.label}, {self.unit} {row[LINE]}"

    def _packages(self, columns: Sequence[str]) -> Iterator[tuple[pl.DataFrame, float]]:
        positions = {name: self.header.positions[name] for name in columns}
        for table, share in self.tables(sorted(set(positions.values()))):
            cells = table.to_dict()
            chosen = {name: cells[str(at)] for name, at in positions.items()}
            chosen |= {
                NATURE + name: cells[each] for name, at in positions.items() if (each := f"{NATURE}{at}") in cells
            }
            package = pl.DataFrame({**chosen, LINE: table[LINE]})
            if CELL_COUNT in table:
                counts = table[CELL_COUNT].unique()
                lacking = {count: [name for name in positions if positions[name] >= count] for count in counts}
                lacks = table[CELL_COUNT].replace_strict(lacking, return_dtype=pl.List(pl.String))
                package = package.with_columns(lacks.alias(LACKS))
            if package.height:
                yield package, share

    def without_blank_rows_and_headers(self, table: pl.DataFrame) -> pl.DataFrame:
        """Reports repeat the header on each page, and so do files that were joined."""
        names = self.header.cells
        if table["0"].has_nulls() or (table["0"] == (names[0] or "")).any():
            cells = [pl.col(str(position)) for position in range(len(names))]
            is_blank = pl.all_horizontal(cell.is_null() for cell in cells)
            is_header = pl.all_horizontal(
                cell.eq_missing(pl.lit(name)) for cell, name in zip(cells, names, strict=True)
            )
            return table.filter(~(is_blank | (is_header & (len(names) > 1))))
        return table


def tidied(texts: pl.Series) -> pl.Series:
    """As text is in a delimited file: trimmed, null if blank, and with each accent joined to its letter."""
    texts = texts.str.strip_chars()
    is_ascii = texts.str.len_bytes().sum() == texts.str.len_chars().sum()
    if not is_ascii and texts.str.contains("[\u0300-\u036f]").any():
        texts = texts.str.normalize("NFC")
    return texts.set(texts == "", None)
