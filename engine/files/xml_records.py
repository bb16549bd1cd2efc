"""Reads the rows of one or more tables from XML files, in one pass over each."""

from collections.abc import Iterable, Iterator, Sequence

import polars as pl

from engine.files.xml_parsing import Parser
from engine.files.xml_stream import streamed
from engine.files.xml_table import Records, XmlTable
from engine.files.xml_values import BadValueError, Row

__all__ = ["CHUNK_BYTES", "WHOLE_BYTES", "Records", "XmlRecords"]

WHOLE_BYTES = 2 << 20  # a tree takes up to 40 times the room of its file
CHUNK_BYTES = 1 << 20


class XmlRecords:
    """A table's frame has a column of trimmed text for each of its paths, and LINE."""

    def __init__(self, tables: Sequence[Records], encoding: str | None = None) -> None:
        self._parser = Parser(encoding)
        self._tables = [XmlTable(each) for each in tables]
        self._cells: list[Row] = [[] for _ in tables]

    @property
    def held(self) -> int:
        """How many cells wait to be taken."""
        return sum(map(len, self._cells))

    def add(self, raw: bytes, label: str) -> list[int]:
        """How many rows a small file adds to each table. One that is refused adds none to any."""
        root = self._parser.whole(raw, label)
        found: list[Row] = [[] for _ in self._tables]
        for table, cells in zip(self._tables, found, strict=True):
            try:
                table.add_rows(root, cells)
            except BadValueError as error:
                raise table.refusal(label, error) from None
            if not cells:
                table.check_not_needed(label, root)
        for held, cells in zip(self._cells, found, strict=True):
            held += cells
        return [len(cells) // table.width for table, cells in zip(self._tables, found, strict=True)]

    def take(self) -> list[pl.DataFrame]:
        taken, self._cells = self._cells, [[] for _ in self._tables]
        return [table.frame(cells) for table, cells in zip(self._tables, taken, strict=True)]

    def stream(self, chunks: Iterable[bytes], label: str) -> Iterator[list[pl.DataFrame]]:
        """For a file of any size. It may be refused after some of its rows have come."""
        pieces = (chunk[at : at + CHUNK_BYTES] for chunk in chunks for at in range(0, len(chunk), CHUNK_BYTES))
        return streamed(self._tables, self._parser.growing(pieces, label), label)
