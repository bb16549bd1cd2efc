"""Writes a query's rows to a file, a package at a time."""

import csv
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from decimal import Decimal
from pathlib import Path
from typing import TYPE_CHECKING, Any

from psycopg import sql

from engine.errors import LoadError
from engine.postgres.browse import harmless, harmless_name
from engine.postgres.queries import Query, ResultColumn
from engine.postgres.session import compose
from engine.spreadsheets import MAX_SHEET_ROWS, Cell, write_xlsx

if TYPE_CHECKING:
    import polars as pl
    import pyarrow as pa

_MAX_DIGITS = 38  # of a decimal that programs which read Parquet understand
_AS_IS = {"bool": "bool", "int2": "int16", "int4": "int32", "int8": "int64", "float4": "float32", "float8": "float64"}


class Export:
    def __init__(self, query: Query, progress: Callable[[int], None]) -> None:
        self._query, self._progress = query, progress
        self.names = [column.name for column in query.columns]
        self.rows = 0
        if repeated := [name for name in self.names if self.names.count(name) > 1]:
            raise LoadError(f'The query gives two columns named "{repeated[0]}". Rename one with AS.')

    def to_csv(self, file: Path, for_spreadsheets: bool) -> None:
        values = self._values(harmless) if for_spreadsheets else self._values()
        if len(values) == 1:  # NULL would be a blank line, which readers skip
            values = [compose("coalesce({}::text, '')", values[0])]
        with file.open("w", encoding="utf-8-sig" if for_spreadsheets else "utf-8", newline="") as text:
            header = map(harmless_name, self.names) if for_spreadsheets else self.names
            csv.writer(text, lineterminator="\n").writerow(header)
            text.flush()
            with self._query.as_csv(values, self._count) as blocks:
                for block in blocks:
                    text.buffer.write(block)

    def refuse_too_many_for_excel(self) -> None:
        if self._query.count(MAX_SHEET_ROWS) == MAX_SHEET_ROWS:
            raise LoadError(
                f"A sheet holds {MAX_SHEET_ROWS - 1:,} rows under its header, and there are more. "
                "Export them as CSV or Parquet."
            )

    def to_excel(self, file: Path) -> None:
        self.refuse_too_many_for_excel()
        cells = [_number if column.is_number else _same for column in self._query.columns]
        with self._packages() as packages:
            rows = (row for package in packages for row in package.iter_rows())
            write_xlsx(file, self.names, ([cell(it) for cell, it in zip(cells, row, strict=True)] for row in rows))

    def to_parquet(self, file: Path) -> None:
        import pyarrow as pa  # slow to import, and the command line never needs it
        import pyarrow.parquet as pq

        columns = self._measured()
        schema = pa.schema([(column.name, _arrow_type(column)) for column in columns])
        with pq.ParquetWriter(file, schema, compression="zstd") as writer, self._packages() as packages:
            for package in packages:
                arrays = []
                for texts, field in zip(package.iter_columns(), schema, strict=True):
                    try:
                        arrays.append(texts.to_arrow().cast(field.type))
                    except pa.ArrowInvalid as error:
                        raise LoadError(
                            f'"{field.name}" has a value that Parquet cannot hold: {error}. Cast the column to text.'
                        ) from None
                writer.write_batch(pa.record_batch(arrays, schema=schema))

    def _measured(self) -> list[ResultColumn]:
        """Parquet needs one scale for a column, and only the values tell that of a sum or a bare numeric."""
        columns = list(self._query.columns)
        unknown = [at for at, column in enumerate(columns) if column.type == "numeric" and not _fits(column)]
        template = "coalesce(max(length(trunc(abs({0}))::text)), 1), coalesce(max(scale({0})), 0)"
        if unknown:
            [sizes] = self._query.first([compose(template, self._query.column(at)) for at in unknown], 1)
            for at, whole, scale in zip(unknown, sizes[::2], sizes[1::2], strict=True):
                columns[at] = columns[at]._replace(precision=max(_MAX_DIGITS, whole + scale), scale=scale)
        return columns

    def _values(self, guard: Callable[[sql.Composable], sql.Composable] = lambda text: text) -> list[sql.Composable]:
        query = self._query
        return [query.column(at) if it.is_figures else guard(query.texts[at]) for at, it in enumerate(query.columns)]

    @contextmanager
    def _packages(self) -> Iterator[Iterator["pl.DataFrame"]]:
        """Of texts."""
        from engine.rows.copy_text import CopyTextReader  # Polars is slow to import

        places = [str(at) for at in range(len(self.names))]
        with self._query.as_csv(self._values(), self._count) as blocks:
            yield (package.select(places) for package in CopyTextReader(blocks, places, "", ()).packages(places))

    def _count(self, rows: int) -> None:
        self.rows += rows
        self._progress(self.rows)


def _fits(column: ResultColumn) -> bool:
    return bool(column.precision and 0 <= (column.scale or 0) <= column.precision <= _MAX_DIGITS)


def _arrow_type(column: ResultColumn) -> "pa.DataType":
    """Text, where no other type would keep every digit."""
    import pyarrow as pa

    if column.type == "numeric" and _fits(column):
        return pa.decimal128(column.precision, column.scale or 0)
    moments: dict[str, Any] = {
        "date": pa.date32(),
        "timestamp": pa.timestamp("us"),
        "timestamptz": pa.timestamp("us", "UTC"),
    }
    return moments.get(column.type) or pa.type_for_alias(_AS_IS.get(column.type, "string"))


def _number(text: str | None) -> Cell:
    if text is None:
        return None
    number = Decimal(text.rstrip("0") if "." in text and "e" not in text else text)
    return number if number.is_finite() and abs(number.adjusted()) < 300 else text


def _same(text: str | None) -> Cell:
    return text
