"""Reads a CSV file, or one with any other separator."""

from collections.abc import Iterator, Mapping, Sequence
from statistics import mode
from typing import Any, BinaryIO

import polars as pl
from msgspec.structs import replace

from engine.files.header import MAX_COLUMNS, find_header, head_of
from engine.files.records import CELL_COUNT, Records
from engine.files.separator import SEPARATORS, find_separator
from engine.files.text import TextFile
from engine.layout import LINE
from engine.rows.reader import LACKS, quoted
from engine.sources import FileSource


class DelimitedReader:
    def __init__(self, file: BinaryIO, label: str, source: FileSource, wanted: Sequence[str]) -> None:
        self.label = label
        self.key: Sequence[str] = ()
        self.notes: list[str] = []
        self.progress = 0.0
        text = TextFile(file, label, source.encoding, self.notes)
        separator, announcing = find_separator(text.start(), source.separator, wanted)
        self.source = replace(source, separator=separator)
        self._records = Records(text, label, separator)
        head = head_of(self._records.lists(MAX_COLUMNS + 1))[announcing:]
        self._header = find_header(label, head, wanted)
        self.columns = list(self._header.positions)
        usual = mode(len(cells) for line, cells in head if line >= self._header.line)
        self._written = max(len(self._header.cells), min(usual, MAX_COLUMNS))
        between = SEPARATORS.get(separator, quoted(separator))
        self.notes.append(f"The header is on line {self._header.line}, and fields are separated by {between}.")

    def packages(self, columns: Sequence[str]) -> Iterator[pl.DataFrame]:
        for package, self.progress in self._packages(columns):  # noqa: B020
            yield package
        self.progress = 1.0

    def look_ahead(self, columns: Sequence[str]) -> Iterator[pl.DataFrame]:
        return (package for package, _ in self._packages(columns))

    def place(self, row: Mapping[str, Any]) -> str:
        return f"{self.label}, line {row[LINE]}"

    def _packages(self, columns: Sequence[str]) -> Iterator[tuple[pl.DataFrame, float]]:
        positions = {name: self._header.positions[name] for name in columns}
        for table, share in self._records.tables(self._header.line, len(self._header.cells), self._written):
            table = self._without_blank_rows_and_headers(table)
            package = pl.DataFrame({**{name: table[str(at)] for name, at in positions.items()}, LINE: table[LINE]})
            if CELL_COUNT in table:
                counts = table[CELL_COUNT].unique()
                lacking = {count: [name for name in positions if positions[name] >= count] for count in counts}
                lacks = table[CELL_COUNT].replace_strict(lacking, return_dtype=pl.List(pl.String))
                package = package.with_columns(lacks.alias(LACKS))
            if package.height:
                yield package, share

    def _without_blank_rows_and_headers(self, table: pl.DataFrame) -> pl.DataFrame:
        """Reports repeat the header on each page, and so do files that were joined."""
        names = self._header.cells
        if table["0"].has_nulls() or (table["0"] == (names[0] or "")).any():
            cells = [pl.col(str(position)) for position in range(len(names))]
            is_blank = pl.all_horizontal(cell.is_null() for cell in cells)
            is_header = pl.all_horizontal(
                cell.eq_missing(pl.lit(name)) for cell, name in zip(cells, names, strict=True)
            )
            return table.filter(~(is_blank | (is_header & (len(names) > 1))))
        return table
