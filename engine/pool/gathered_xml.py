"""Reads the records of all tables in one pass: gathered from small XML files, or piece by piece from a large one."""

from collections.abc import Iterator, Sequence
from pathlib import Path

import polars as pl

from engine.files.content import GZIP, ZIP, content_of
from engine.files.opening import reshaped
from engine.files.xml import XmlReader, with_xml_conventions
from engine.files.xml_records import Records, XmlRecords
from engine.files.xml_tree import Chunks
from engine.layout import LINE, LINES_PER_FILE
from engine.pool.gathered import Gathering
from engine.rows.reader import FileReader
from engine.sources import FileSource

Tables = Sequence[tuple[FileSource, Sequence[str]]]  # each with its paths


class XmlGatherer:
    def __init__(self, tables: Tables) -> None:
        self._sources = [with_xml_conventions(source) for source, _ in tables]
        self._records = _records(tables)
        self._paths: dict[int, str] = {}
        self._counts: list[list[int]] = []

    @property
    def held(self) -> int:
        return self._records.held

    def add(self, position: int, path: str, content: bytes) -> bool:
        if content.startswith((GZIP, ZIP)):
            return False
        self._counts.append(self._records.add(content, path))
        self._paths[position] = path
        return True

    def take(self) -> list[Gathering]:
        paths, counts, frames = self._paths, self._counts, self._records.take()
        self._paths, self._counts = {}, []
        if not paths:
            return []
        starts = pl.Series(list(paths)) * LINES_PER_FILE
        numbered = []
        for rows, heights in zip(frames, zip(*counts, strict=True), strict=True):
            files = pl.Series(heights).cum_sum().search_sorted(pl.int_range(rows.height, eager=True), side="right")
            numbered.append(rows.with_columns(rows[LINE] + starts.gather(files)))
        return [Gathering(paths, list(zip(self._sources, numbered, strict=True)))]


def streamed_pieces(inbox: Path, path: str, tables: Tables) -> Iterator[tuple[int, FileReader]]:
    """Each with the number of its table."""
    with content_of(inbox / path, path) as content:
        pieces = [_Piece(content, source, paths) for source, paths in tables]
        for frames in _records(tables).stream(Chunks(content), path):
            for table, (piece, rows) in enumerate(zip(pieces, frames, strict=True)):
                if rows.height:
                    piece.rows = rows
                    yield table, reshaped(piece, piece.source)


class _Piece(XmlReader):
    """Only a look ahead, to settle the order of a date, goes back to the file."""

    rows: pl.DataFrame

    def packages(self, columns: Sequence[str]) -> Iterator[pl.DataFrame]:
        yield self.rows


def _records(tables: Tables) -> XmlRecords:
    """Only the first table needs a record in every file."""
    records = [Records(source.record or "", paths, required=not at) for at, (source, paths) in enumerate(tables)]
    return XmlRecords(records, tables[0][0].encoding)
