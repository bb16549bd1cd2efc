"""Reads a request's rows on the error stack as the source that they came from."""

from collections.abc import Generator, Iterator, Mapping, Sequence
from typing import Any

import msgspec
import polars as pl

from engine.errors import LoadError
from engine.layout import LINE, MEMBER
from engine.requests.extraction import Extract, Part, Scan
from engine.requests.records import Request
from engine.requests.store import Store
from engine.rows.reader import LACKS, NATURE
from engine.sources import FileSource
from engine.streams import checked

_PAGE = 10_000
_OPEN = "object = {object} and request = {request} and closed_by is null"
_PARTS = f"select label, format, file from {{stack}} where {_OPEN} group by 1, 2, 3 order by min(id)"
_ROWS = f"""
    select id, concat('1,', sign, ',', turn), source from {{stack}}
    where {_OPEN} and label = {{label}} and id > {{after}} order by id limit {_PAGE}
"""


def stacked_requests(store: Store) -> list[Request]:
    stacked = "id in (select request from {stack} where object = {object} and closed_by is null)"
    return store.requests(f"stands and {stacked} order by id")


def extract_stacked(store: Store, scan: Scan, origin: Request) -> Extract:
    found = store.session.execute(store.sql(_PARTS, request=origin.id)).fetchall()

    def parts() -> Generator[Part, None, None]:
        for label, format_, file in found:
            rows = _StackedRows(store, origin.id, label)
            if format_:
                rows = _StackedFileRows(store, origin.id, label, msgspec.convert(format_, FileSource))
            yield Part(rows, is_marked=True, file=file)

    fields = checked(scan.fields({}))  # a corrected value may be any text
    return Extract(fields, parts(), is_ordered=origin.is_ordered, replaces=None, adds=origin.adds)


class _StackedRows:
    """LINE is a row's id on the stack."""

    def __init__(self, store: Store, request: int, label: str) -> None:
        self._store, self._request = store, request
        self.label = label
        self.columns: list[str] = []
        self.key: Sequence[str] = ()
        self.notes: list[str] = []
        self.progress = 0.0

    def packages(self, columns: Sequence[str]) -> Iterator[pl.DataFrame]:
        names, after = [name for name in columns if name != MEMBER], 0
        while rows := self._page(after).fetchall():
            ids, marks, sources = zip(*rows, strict=True)
            if lacking := [name for name in names if name not in sources[0]]:
                raise LoadError(
                    f'The stacked rows of request {self._request} have no column "{lacking[0]}", which their DTP now '
                    "reads. Remove them from the error stack, and load them again."
                )
            noted = {name for source in sources for name in source if name.startswith(NATURE)}
            cells = [pl.Series(name, [it.get(name) for it in sources], pl.String) for name in (*names, *noted)]
            if any(source.get(LACKS) for source in sources):
                cells.append(pl.Series(LACKS, [it.get(LACKS) or [] for it in sources], pl.List(pl.String)))
            yield pl.DataFrame([*cells, pl.Series(MEMBER, marks), pl.Series(LINE, ids)])
            after = ids[-1]

    def place(self, row: Mapping[str, Any]) -> str:
        return f"{self.label}, on the error stack"

    def _page(self, after: int) -> Any:
        store = self._store
        return store.session.execute(store.sql(_ROWS, request=self._request, label=self.label, after=after))


class _StackedFileRows(_StackedRows):
    """Still in the file's own spelling of numbers and dates."""

    def __init__(self, store: Store, request: int, label: str, source: FileSource) -> None:
        super().__init__(store, request, label)
        self.source = msgspec.structs.replace(source, total_rows=False)
        self.stated_types: dict[str, str] = {}

    def look_ahead(self, columns: Sequence[str]) -> Iterator[pl.DataFrame]:
        return self.packages(columns)
