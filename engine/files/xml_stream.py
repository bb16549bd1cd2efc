"""Reads a large XML document in flat memory, by removing from its growing tree whatever no path can still want.

A record may want a value of an ancestor that comes later in the document. Its row then gets a stand-in, and waits, on
disk if many do, until the value or the ancestor's end has come.
"""

import marshal
import tempfile
from collections import deque
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from typing import IO

import polars as pl
from lxml import etree

from engine.errors import LoadError
from engine.files.xml_parsing import Element, local_name
from engine.files.xml_table import Level, XmlTable
from engine.files.xml_values import BadValueError, Row, Wanted

MAX_HELD_BYTES = 16 << 20


@dataclass
class _Awaited:
    table: int
    level: Level
    element: Element  # None once it has ended
    stand_in: int
    values: Row | None = None


@dataclass
class _Batch:
    awaited: list[_Awaited]
    cells: list[Row] | None  # of each table; None while they are on disk
    start: int = 0
    size: int = 0


def streamed(
    tables: Sequence[XmlTable], growing: Iterator[tuple[Element, list[Element]]], label: str
) -> Iterator[list[pl.DataFrame]]:
    """For each chunk, its rows of each table."""
    with tempfile.TemporaryFile() as spool:
        document = _Document(tables, label, spool)
        for root, unfinished in growing:
            document.read(root, unfinished)
            yield from document.ready()


class _Document:
    def __init__(self, tables: Sequence[XmlTable], label: str, spool: IO[bytes]) -> None:
        self._tables, self._label, self._spool = tables, label, spool
        self._awaited: dict[tuple[int, int, Element], _Awaited] = {}
        self._batches: deque[_Batch] = deque()
        self._done: set[Element] = set()  # records that have their row, and are still in the tree
        self._empty = set(tables)
        self._stand_ins = 0

    def read(self, root: Element, unfinished: list[Element]) -> None:
        cells: list[Row] = [[] for _ in self._tables]
        batch, open_ = _Batch([], cells), set(unfinished)
        for number, table in enumerate(self._tables):
            try:
                table.add_rows(root, cells[number], self._done, open_, partial(self._postpone, batch, number))
                self._settle(number, open_)
            except BadValueError as error:
                raise table.refusal(self._label, error) from None
            if cells[number]:
                self._empty.discard(table)
            if not unfinished and table in self._empty:
                table.check_not_needed(self._label, root)
        if len(self._batches) > 1:
            self._put_aside(batch)
        self._batches.append(batch)
        if unfinished:
            _prune(self._tables, unfinished)
            self._done = set(root.iter(*(table.tag for table in self._tables)))
            if len(etree.tostring(root, encoding="utf-8")) > MAX_HELD_BYTES:
                raise LoadError(
                    f"{self._label}: the paths lead into more than {MAX_HELD_BYTES >> 20} MB of one element, the most "
                    "that a load holds at a time. Choose a smaller repeating element, or paths to single values."
                )

    def ready(self) -> Iterator[list[pl.DataFrame]]:
        while self._batches and all(each.values is not None for each in self._batches[0].awaited):
            batch = self._batches.popleft()
            if (cells := batch.cells) is None:
                self._spool.seek(batch.start)
                cells = marshal.loads(self._spool.read(batch.size))
            for awaited in batch.awaited:
                rows, width, stand_in = cells[awaited.table], self._tables[awaited.table].width, awaited.stand_in
                assert awaited.values is not None
                for slot in awaited.level.slots:
                    value = awaited.values[slot]
                    rows[slot::width] = [value if cell == stand_in else cell for cell in rows[slot::width]]
            yield [table.frame(rows) for table, rows in zip(self._tables, cells, strict=True)]

    def _postpone(self, batch: _Batch, table: int, level: Level, element: Element) -> Row:
        if (key := (table, level.up, element)) not in self._awaited:
            self._stand_ins += 1
            self._awaited[key] = _Awaited(table, level, element, self._stand_ins)
        if (awaited := self._awaited[key]).values is not None:
            return awaited.values
        batch.awaited.append(awaited)
        return [awaited.stand_in] * self._tables[table].width

    def _settle(self, table: int, unfinished: set[Element]) -> None:
        """A value is handed on as soon as it is there. If a second match follows, the whole file is refused."""
        for key, awaited in list(self._awaited.items()):
            if awaited.table != table:
                continue
            level, element = awaited.level, awaited.element
            if element not in unfinished:
                awaited.values, awaited.element = self._tables[table].values(level, element), None
                del self._awaited[key]
                continue
            values = self._tables[table].values(level, element, is_unfinished=True)
            if all(values[slot] is not None for slot in level.slots):
                awaited.values = values

    def _put_aside(self, batch: _Batch) -> None:
        try:
            batch.start = self._spool.seek(0, 2)
            batch.size, batch.cells = self._spool.write(marshal.dumps(batch.cells)), None
        except OSError as error:
            raise LoadError(f"The rows of {self._label} do not fit the temporary folder: {error.strerror}.") from None


def _prune(tables: Sequence[XmlTable], unfinished: list[Element]) -> None:
    """Any unfinished element may yet turn out to be a record's ancestor."""
    as_ancestor = [level.wanted for table in tables for level in table.ancestors]
    wanted: list[Wanted] = []
    for element in unfinished:
        name = local_name(element.tag)
        if any(step.name == name for each in wanted for step in each.picked):
            return  # a condition may look at any part of it
        wanted = [each.children[name] for each in wanted if name in each.children]
        wanted += as_ancestor + [table.own.wanted for table in tables if table.name == name]
        if any(each.text is not None for each in wanted):
            return
        names = {name for each in wanted for name in (*each.children, *(step.name for step in each.picked))}
        _keep_only(element, names)


def _keep_only(element: Element, names: set[str]) -> None:
    """And the last child, which the parser is still writing."""
    if len(element) < 2:
        return
    last = element[-1]
    named = element.iterchildren(*(f"{{*}}{name}" for name in names)) if names else ()
    kept = [child for child in named if child is not last]
    end = element.index(kept[-1]) + 1 if kept else 0
    del element[end:-1]
    for child in set(element[:end]).difference(kept):
        element.remove(child)
