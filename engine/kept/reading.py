"""Reads kept rows as the source that they came from, so that Map and Validate takes the same path as an import."""

from collections.abc import Iterator, Mapping, Sequence
from typing import Any

import polars as pl
from msgspec import structs
from psycopg import sql

from engine.kept.files import POSITION
from engine.kept.imports import Import
from engine.layout import LINE, RESERVED_PREFIX
from engine.pool.gathered import of_each_file, place
from engine.postgres.copying import copy_out
from engine.postgres.fence import Fence
from engine.postgres.session import compose, connect
from engine.rows.copy_text import CopyTextReader
from engine.rows.reader import LACKS, NATURE
from engine.sources import Database

_KEPT_LINE = f"{RESERVED_PREFIX}kept_line"
_ODDITIES = f"{RESERVED_PREFIX}oddities"


class KeptRows:
    def __init__(self, database: Database, fence: Fence, kept: Import, origin: Import, which: sql.Composable) -> None:
        self._database, self._fence, self._which = database, fence, which
        self.label = origin.label
        self.columns = [name for name, _ in kept.sources]
        self.key: Sequence[str] = ()
        self.notes: list[str] = []
        self.progress = 0.0

    def packages(self, columns: Sequence[str]) -> Iterator[pl.DataFrame]:
        values = [compose("k.source[{}]", sql.Literal(self.columns.index(name) + 1)) for name in columns]
        query = self._fence.sql(
            "select {values} from {schema}.kept_rows k where {which} order by line",
            values=sql.SQL(", ").join([*values, sql.SQL("line, oddities")]),
            which=self._which,
        )
        names = [*columns, _KEPT_LINE, _ODDITIES]
        with (
            connect(self._database, self._fence.claim.label) as session,
            copy_out(session, query, "csv", lambda _: None) as blocks,
        ):
            for package in CopyTextReader(blocks, names, self.label, ()).packages(names):
                lines = package[_KEPT_LINE].cast(pl.Int64).alias(LINE)
                yield package.with_columns(lines, *_oddities(package, columns)).drop(_KEPT_LINE, _ODDITIES)

    def place(self, row: Mapping[str, Any]) -> str:
        return f"{self.label}, as kept"


class KeptFileRows(KeptRows):
    """Still in the file's own spelling, so that its formats are settled in the same way."""

    def __init__(self, database: Database, fence: Fence, kept: Import, origin: Import, which: sql.Composable) -> None:
        super().__init__(database, fence, kept, origin, which)
        assert origin.file
        self.source = structs.replace(origin.file, total_rows=False)
        self.stated_types: dict[str, str] = {}

    def look_ahead(self, columns: Sequence[str]) -> Iterator[pl.DataFrame]:
        return self.packages(columns)

    def place(self, row: Mapping[str, Any]) -> str:
        return f"{self.label}, line {row[LINE]}"


class KeptPoolRows(KeptFileRows):
    """Of pooled files that share their formats."""

    def __init__(
        self,
        database: Database,
        fence: Fence,
        kept: Import,
        origin: Import,
        which: sql.Composable,
        paths: Mapping[int, str],
    ) -> None:
        super().__init__(
            database,
            fence,
            kept,
            origin,
            compose("{} and {} = any({}::bigint[])", which, POSITION, sql.Literal(list(paths))),
        )
        self._paths = paths

    def file_names(self, lines: pl.Series) -> pl.Series:
        return of_each_file(lines, self._paths, pl.String())

    def place(self, row: Mapping[str, Any]) -> str:
        return place(self._paths, row[LINE])


def _oddities(package: pl.DataFrame, columns: Sequence[str]) -> list[pl.Series]:
    if package[_ODDITIES].null_count() == package.height:
        return []
    shape = pl.Struct({LACKS: pl.List(pl.String), **{NATURE + name: pl.String for name in columns}})
    decoded = package[_ODDITIES].str.json_decode(shape).struct.unnest()
    return [cells for cells in decoded if cells.null_count() < package.height]
