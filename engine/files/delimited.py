"""Reads a CSV file, or one with any other separator."""

from collections.abc import Iterator, Sequence
from statistics import mode

import polars as pl
from msgspec.structs import replace

from engine.files.content import Content
from engine.files.grid import GridReader
from engine.files.header import MAX_COLUMNS, Header, find_header, head_of
from engine.files.records import Records
from engine.files.separator import SEPARATORS, find_separator
from engine.files.text import TextFile
from engine.rows.reader import quoted
from engine.sources import FileSource


class DelimitedReader(GridReader):
    @classmethod
    def reads(cls, content: Content, source: FileSource) -> bool:
        return True

    def open(self, content: Content, wanted: Sequence[str]) -> Header:
        text = TextFile(content, self.source.encoding, self.notes)
        separator, announcing = find_separator(text.start(), self.source.separator, wanted)
        self.source = replace(self.source, separator=separator)
        self._records = Records(text, self.label, separator)
        head = head_of(self._records.lists(MAX_COLUMNS + 1))[announcing:]
        header = find_header(self.label, head, wanted)
        usual = mode(len(cells) for line, cells in head if line >= header.line)
        self._written = max(len(header.cells), min(usual, MAX_COLUMNS))
        between = SEPARATORS.get(separator, quoted(separator))
        self.notes.append(f"The header is on line {header.line}, and fields are separated by {between}.")
        return header

    def tables(self, positions: Sequence[int]) -> Iterator[tuple[pl.DataFrame, float]]:
        for table, share in self._records.tables(self.header.line, len(self.header.cells), self._written):
            yield self.without_blank_rows_and_headers(table), share
