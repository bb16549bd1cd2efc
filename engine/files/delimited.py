"""Reads a CSV file, or one with any other separator."""

import re
from collections.abc import Iterator, Sequence
from statistics import mode

import polars as pl
from msgspec.structs import replace

from engine.errors import LoadError
from engine.files.content import Content
from engine.files.grid import GridReader
from engine.files.header import MAX_COLUMNS, Header, find_header, head_of
from engine.files.records import Records
from engine.files.separator import SEPARATORS, find_separator
from engine.files.text import FENCE, TextFile
from engine.layout import LINE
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
        fences = [line for line, cells in head if re.fullmatch(rf"{FENCE}\w*", "".join(filter(None, cells)))]
        head = [row for row in head if row[0] not in fences]
        header = find_header(self.label, head, wanted)
        self._is_fenced = bool(fences) and fences[0] < header.line
        usual = mode(len(cells) for line, cells in head if line >= header.line)
        self._written = max(len(header.cells), min(usual, MAX_COLUMNS))
        between = SEPARATORS.get(separator, quoted(separator))
        self.notes.append(f"The header is on line {header.line}, and fields are separated by {between}.")
        return header

    def tables(self, positions: Sequence[int]) -> Iterator[tuple[pl.DataFrame, float]]:
        end = None
        for table, share in self._records.tables(self.header.last_line, len(self.header.cells), self._written):
            table = self.without_blank_rows_and_headers(table)
            if self._is_fenced and (end := end or next(iter(table[LINE].filter(table["0"] == FENCE)), None)):
                if len(beyond := table[LINE].filter(table[LINE] > end)):
                    raise LoadError(f"{self.label}, line {beyond[0]}: there is text below the closing {FENCE}.")
                table = table.filter(pl.col(LINE) < end)
            yield table, share
