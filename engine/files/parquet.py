"""Reads a Parquet file, a bounded batch at a time."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import cast

import polars as pl
import pyarrow as pa
from pyarrow import parquet

from engine.errors import LoadError
from engine.files.content import Content, check_expansion, damaged
from engine.files.grid import MAX_PACKAGE_CELLS, GridReader, tidied
from engine.files.header import Header, header_of
from engine.files.text import BLOCK_BYTES, MAX_ROW_BYTES, TOO_LONG
from engine.layout import LINE
from engine.rows.floats import float_texts
from engine.rows.reader import NATURE
from engine.sources import FileSource
from engine.tally import counted

_MAX_BATCH_ROWS = 1 << 16


class ParquetReader(GridReader):
    unit = "row"

    @classmethod
    def reads(cls, content: Content, source: FileSource) -> bool:
        # What follows is a page or the footer, never text, so a CSV file may well start with a column PAR1.
        start = content.read(0, 5)
        return start[:4] == b"PAR1" and start[4:] < b" " and start[4:] not in b"\t\r\n"

    def open(self, content: Content, wanted: Sequence[str]) -> Header:
        self._content = content
        with self._explained():
            found = parquet.read_metadata(content.whole())
            groups = [found.row_group(number) for number in range(found.num_row_groups)]
            self._schema = found.schema.to_arrow_schema()
        check_expansion(self.label, content.stored_size, sum(group.total_byte_size for group in groups))
        self._height = found.num_rows
        # Text that is stored in little room stays in its dictionary, where one long value may stand for a million rows.
        chunks = [group.column(at) for group in groups for at in range(group.num_columns)]
        large = {chunk.path_in_schema for chunk in chunks if chunk.total_uncompressed_size > BLOCK_BYTES}
        coded = {chunk.path_in_schema for chunk in chunks if set(chunk.encodings) - {"PLAIN", "RLE"}}
        worded = [each.name for each in self._schema if each.type in (pa.string(), pa.large_string())]
        self._repetitive = [name for name in worded if name in coded and name not in large]
        self._row_bytes = max([1, *(group.total_byte_size // (group.num_rows or 1) for group in groups)])
        if len(set(self._schema.names)) < len(self._schema):
            raise LoadError(f"{self.label} has two columns of the same name.")
        header = header_of(self.label, "Its columns are", self._schema.names, wanted)
        self.stated_types = {name: _declared(self._schema[at].type) for name, at in header.positions.items()}
        self.notes.append(f"This is a Parquet file of {counted(self._height)}.")
        return header

    def tables(self, positions: Sequence[int]) -> Iterator[tuple[pl.DataFrame, float]]:
        names = {at: self._schema[at].name for at in positions or [0]}
        size = max(1, min(_MAX_BATCH_ROWS, MAX_PACKAGE_CELLS // len(names), 4 * BLOCK_BYTES // self._row_bytes))
        line = 1
        with self._explained():
            file = parquet.ParquetFile(
                self._content.whole(), read_dictionary=self._repetitive, buffer_size=1 << 16, pre_buffer=False
            )
            for batch in file.iter_batches(size, columns=list(names.values()), use_threads=False):
                self._content.check_unchanged()
                table = pl.DataFrame({LINE: pl.int_range(line, line + batch.num_rows, eager=True)})
                for at, name in names.items():
                    table = table.with_columns(_texts(batch[name]).alias(str(at)))
                    if pa.types.is_floating(batch[name].type) or pa.types.is_decimal(batch[name].type):
                        table = table.with_columns(pl.lit("number").alias(f"{NATURE}{at}"))
                sizes = table.select(pl.sum_horizontal(pl.col(str(at)).str.len_bytes() for at in names)).to_series()
                if len(long := table[LINE].filter(sizes > MAX_ROW_BYTES)):
                    raise LoadError(f"{self.place({LINE: long[0]})}: {TOO_LONG}.")
                line += batch.num_rows
                for rows in table.iter_slices(max(1, table.height // (int(sizes.sum()) // (4 * BLOCK_BYTES) + 1))):
                    yield rows, (line - 1) / self._height

    @contextmanager
    def _explained(self) -> Iterator[None]:
        try:
            yield
        except (pa.ArrowException, OSError, UnicodeError, pl.exceptions.PolarsError) as error:
            self._content.check_unchanged()
            raise damaged(self.label, error) from None


def _texts(column: pa.Array) -> pl.Series:
    if pa.types.is_dictionary(column.type):
        return _texts(column.dictionary).gather(cast(pl.Series, pl.from_arrow(column.indices)))
    if pa.types.is_decimal256(column.type) or isinstance(column.type, pa.UuidType):  # Polars has neither
        spec = "f" if pa.types.is_decimal256(column.type) else ""
        return pl.Series([each if each is None else format(each, spec) for each in column.to_pylist()], dtype=pl.String)
    if pa.types.is_string(column.type) or pa.types.is_large_string(column.type):
        column.validate(full=True)
    values = cast(pl.Series, pl.from_arrow(column))
    if values.dtype.is_float():
        return float_texts(values)
    if isinstance(values.dtype, pl.Datetime) and values.dtype.time_zone:
        return values.dt.convert_time_zone("UTC").dt.to_string("%Y-%m-%d %H:%M:%S%.f+00:00")
    if values.dtype == pl.Datetime:
        return values.dt.to_string("%Y-%m-%d %H:%M:%S%.f")
    if values.dtype in (pl.Time, pl.Duration):
        return values.dt.to_string("iso")
    if values.dtype == pl.Binary:
        return "\\x" + values.bin.encode("hex")
    if values.dtype.is_nested():
        encoded = values.alias("v").to_frame().to_struct().struct.json_encode()
        return encoded.str.strip_prefix('{"v":').str.strip_suffix("}").set(values.is_null(), None)
    texts = values.cast(pl.String)
    return texts if values.dtype.is_numeric() or values.dtype == pl.Date else tidied(texts)


def _declared(type_: pa.DataType) -> str:
    if pa.types.is_decimal(type_):
        return f"decimal({type_.precision},{type_.scale})" if 0 <= type_.scale <= type_.precision <= 38 else "decimal"
    if pa.types.is_floating(type_) or type_ == pa.uint64():
        return "decimal"
    if pa.types.is_timestamp(type_):
        return "timestamptz" if type_.tz else "timestamp"
    tests = {"integer": pa.types.is_integer, "date": pa.types.is_date, "boolean": pa.types.is_boolean}
    return next((name for name, test in tests.items() if test(type_)), "text")
