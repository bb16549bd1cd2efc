"""Reads the rows that PostgreSQL sends for `COPY ... TO STDOUT (FORMAT csv)`."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import Any

import polars as pl

from engine.layout import LINE
from engine.rows.reader import row_by_key

PACKAGE_BYTES = 2 << 20


class CopyTextReader:
    """Can be read once. LINE counts the rows from 1, and `progress` is 0 until they end."""

    def __init__(self, blocks: Iterable[bytes], columns: list[str], label: str, key: Sequence[str]) -> None:
        self.label = label
        self.columns = columns
        self.key = key
        self.notes: list[str] = []
        self.progress = 0.0
        self._blocks = blocks

    def packages(self, columns: Sequence[str]) -> Iterator[pl.DataFrame]:
        chosen = [pl.col(str(self.columns.index(name))).alias(name) for name in dict.fromkeys(columns)]
        line = 1
        for text in self._gathered():
            rows = pl.read_csv(text, infer_schema=False)
            yield rows.select(*chosen, pl.int_range(line, line + rows.height).alias(LINE))
            line += rows.height
        self.progress = 1.0

    def place(self, row: Mapping[str, Any]) -> str:
        return row_by_key(self.label, self.key, row)

    def _gathered(self) -> Iterator[bytes]:
        # Without a header, Polars would take a first value for a byte order mark or the start of a compressed file.
        header = ",".join(map(str, range(len(self.columns)))).encode() + b"\n"
        text = bytearray(header)
        for block in self._blocks:
            text += block
            if len(text) >= len(header) + PACKAGE_BYTES:
                yield bytes(text)
                text = bytearray(header)
        if len(text) > len(header):
            yield bytes(text)
