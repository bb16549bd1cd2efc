"""Readers that leave rows out before anything counts them."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import Any

import polars as pl

from engine.errors import LoadError
from engine.layout import Field
from engine.rows.filtering import compiled
from engine.rows.formats import Formats
from engine.rows.reader import FileReader, Reader, quoted
from engine.slices import Not, Slice, columns_of
from engine.tally import counted
from engine.types import ColumnType


class Sifted:
    """The rows that pass a predicate. A column that has no type is compared as text."""

    def __init__(self, reader: Reader, predicate: Slice, types: Mapping[str, ColumnType]) -> None:
        self.label, self.columns, self.key, self.notes = reader.label, reader.columns, reader.key, reader.notes
        self.progress = 0.0
        self.left_out = 0
        self._reader, self._tested, self._types = reader, columns_of(predicate), types
        fields = [Field(name, name, None, type_, type_, required=False) for name, type_ in types.items()]
        self._formats = Formats(reader, {}, ())
        self._passes = compiled(predicate, fields, self._formats)

    def packages(self, columns: Sequence[str]) -> Iterator[pl.DataFrame]:
        for package in self._reader.packages(self._with_tested(columns)):
            kept = self._passing(package)
            self.left_out += package.height - kept.height
            self.progress = self._reader.progress
            if kept.height:
                yield kept
        self.progress = 1.0

    def place(self, row: Mapping[str, Any]) -> str:
        return self._reader.place(row)

    def _with_tested(self, columns: Iterable[str]) -> list[str]:
        return list(dict.fromkeys([*columns, *self._tested, *self.key]))

    def _passing(self, package: pl.DataFrame) -> pl.DataFrame:
        passes = self._passes(package)
        if passes.has_nulls():
            row = package.filter(passes.is_null()).head(1)
            faults = {name: self._formats.read(row, name, self._types[name]).faults for name in self._tested}
            name, fault = next((name, found[0]) for name, found in faults.items() if found is not None)
            raise LoadError(
                f"{self.place(row.row(0, named=True))}, column {quoted(name)}: {quoted(row[name][0])} {fault}, "
                "so the filter cannot decide on it."
            )
        return package.filter(passes)


class SkippingFile(Sifted):
    """Skipped rows are also no part of a total, and settle no format."""

    def __init__(self, file: FileReader, skip: Slice) -> None:
        super().__init__(file, Not(skip), {})
        self._file = file
        self.source, self.stated_types = file.source, file.stated_types

    def packages(self, columns: Sequence[str]) -> Iterator[pl.DataFrame]:
        yield from super().packages(columns)
        self.notes.append(f"The rules for rows to skip left out {counted(self.left_out)}.")

    def look_ahead(self, columns: Sequence[str]) -> Iterator[pl.DataFrame]:
        return (
            kept for each in self._file.look_ahead(self._with_tested(columns)) if (kept := self._passing(each)).height
        )
