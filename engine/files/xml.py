"""Reads one XML file as a source. Its columns are paths from the repeating element."""

from collections.abc import Iterator, Mapping, Sequence
from typing import Any

import polars as pl
from msgspec import structs

from engine.files.content import Content
from engine.files.grid import MAX_PACKAGE_CELLS
from engine.files.xml_records import Records, XmlRecords
from engine.files.xml_tree import Chunks, sample_tree
from engine.layout import LINE
from engine.rows.reader import quoted
from engine.sources import FileSource

_PACKAGE_BYTES = 8 << 20  # of the file


def with_xml_conventions(source: FileSource) -> FileSource:
    """No element is a total of those before it. `Formats` knows how XML writes numbers and dates."""
    return structs.replace(source, total_rows=False)


class XmlReader:
    def __init__(self, content: Content, source: FileSource, wanted: Sequence[str]) -> None:
        self.label, self.source, self._content = content.label, with_xml_conventions(source), content
        self.key: Sequence[str] = ()
        self.notes = [f"Each {quoted(source.record or '')} element of this XML file is a row."]
        self.progress = 0.0
        self.stated_types: dict[str, str] = {}
        # Any path may be wanted, since an element may come late in the file, or never.
        offered = sample_tree(content, source.encoding).paths(source.record or "")
        self.columns = list(dict.fromkeys([*(each.path for each in offered), *wanted]))

    def packages(self, columns: Sequence[str]) -> Iterator[pl.DataFrame]:
        blank = list(columns)
        for package, self.progress in self._packages(columns):  # noqa: B020
            blank = [path for path in blank if package[path].null_count() == package.height]
            yield package
        self.progress = 1.0
        if blank and (note := f"No row has a value at {', '.join(map(quoted, blank))}.") not in self.notes:
            self.notes.append(note)

    def look_ahead(self, columns: Sequence[str]) -> Iterator[pl.DataFrame]:
        return (package for package, _ in self._packages(columns))

    def place(self, row: Mapping[str, Any]) -> str:
        return f"{self.label}, line {row[LINE]}"

    def _packages(self, columns: Sequence[str]) -> Iterator[tuple[pl.DataFrame, float]]:
        """The first is small, because previews need no more."""
        chunks = Chunks(self._content)
        records = XmlRecords([Records(self.source.record or "", columns)], self.source.encoding)
        held: list[pl.DataFrame] = []
        cells = due = 0
        for (rows,) in records.stream(chunks, self.label):
            if rows.height:
                held.append(rows)
                cells += rows.height * rows.width
            if held and (chunks.offset >= due or cells >= MAX_PACKAGE_CELLS):
                yield pl.concat(held, rechunk=True), chunks.share
                held, cells, due = [], 0, chunks.offset + _PACKAGE_BYTES
        if held:
            yield pl.concat(held, rechunk=True), 1.0
