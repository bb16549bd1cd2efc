"""The rows of many small files as one package, which the transform reads as it would one file."""

from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any, Protocol

import polars as pl
from msgspec import structs

from engine.files.opening import reshaped
from engine.layout import LINE, LINES_PER_FILE
from engine.rows.reader import FileReader
from engine.sources import DecimalMark, FileSource


@dataclass(frozen=True)
class Gathering:
    paths: dict[int, str]  # by position
    tables: Sequence[tuple[FileSource, pl.DataFrame]]

    def only(self, positions: Collection[int]) -> "Gathering":
        among = (pl.col(LINE) // LINES_PER_FILE).is_in(list(positions))
        paths = {position: self.paths[position] for position in sorted(positions)}
        return replace(self, paths=paths, tables=[(source, rows.filter(among)) for source, rows in self.tables])

    def without(self, positions: Collection[int]) -> "Gathering":
        return self.only(self.paths.keys() - positions)

    def without_totals(self, lines: list[int], mark: DecimalMark | None) -> "Gathering":
        """A total may be all that showed the decimal mark."""
        [(source, rows)] = self.tables
        return replace(
            self, tables=[(structs.replace(source, decimal_mark=mark), rows.filter(~pl.col(LINE).is_in(lines)))]
        )

    def reader(self, table: int, total_rows: bool = False) -> FileReader:
        source, rows = self.tables[table]
        return reshaped(_Reader(source, rows, self.paths, total_rows), source)

    def file_names(self, lines: pl.Series) -> pl.Series:
        return of_each_file(lines, self.paths, pl.String())


class Gatherer(Protocol):
    @property
    def held(self) -> int:
        """Cells."""

    def add(self, position: int, path: str, content: bytes) -> bool:
        """False for a file that must be read by itself. It has then added nothing."""

    def take(self) -> list[Gathering]: ...


def positions_of(lines: pl.Series) -> pl.Series:
    return lines // LINES_PER_FILE


def of_each_file(lines: pl.Series, values: Mapping[int, Any], type_: pl.DataType) -> pl.Series:
    """For each line, the value of its file's position."""
    places = pl.Series(list(values), dtype=pl.Int64).search_sorted(positions_of(lines))
    return pl.Series(list(values.values()), dtype=type_).gather(places)


def place(paths: Mapping[int, str], line: int) -> str:
    position, line = divmod(line, LINES_PER_FILE)
    return f"{paths[position]}, line {line}"


class _Reader:
    def __init__(self, source: FileSource, rows: pl.DataFrame, paths: Mapping[int, str], total_rows: bool) -> None:
        self.label = source.path
        self.source = source if total_rows else structs.replace(source, total_rows=False)
        self.columns = [name for name in rows.columns if name != LINE]
        self.key: Sequence[str] = ()
        self.notes: list[str] = []
        self.progress = 1.0
        self.stated_types: dict[str, str] = {}
        self._rows, self._paths = rows, paths

    def packages(self, columns: Sequence[str]) -> Iterator[pl.DataFrame]:
        if self._rows.height:
            yield pl.DataFrame({name: self._rows.get_column(name) for name in (*columns, LINE)})

    def look_ahead(self, columns: Sequence[str]) -> Iterator[pl.DataFrame]:
        return self.packages(columns)

    def place(self, row: Mapping[str, Any]) -> str:
        return place(self._paths, row[LINE])
