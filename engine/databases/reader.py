"""Streams a table or view of a database that is not PostgreSQL, in one transaction."""

from collections.abc import Iterator, Mapping, Sequence
from decimal import Decimal
from typing import Any

import polars as pl
import sqlalchemy as sa

from engine.databases.catalog import described
from engine.databases.pushdown import MAX_LISTED, Pushdown, Test
from engine.databases.systems import READABLE
from engine.databases.values import column_type, texts
from engine.errors import LoadError, StartOverError
from engine.layout import LINE
from engine.postgres.catalog import split_name
from engine.rows.reader import quoted, row_by_key
from engine.slices import Slice
from engine.sources import ANY_PIECES, StreamedTable
from engine.split_methods.method import MAX_MEMBERS

PACKAGE_BYTES = 3 << 20
_FIRST_PACKAGE_ROWS = 100
_CELL_BYTES = 8  # so that a package of tiny values is bounded too


class TableReader:
    """Can be read once. LINE counts the rows from 1, and says nothing about their order."""

    def __init__(
        self, connection: sa.Connection, source: StreamedTable, filter: Slice, dimension: str | None, most: int | None
    ) -> None:
        """With `most`, it reads only so many rows, for a preview."""
        self.label = source.table
        self.notes: list[str] = []
        self.progress = 0.0
        self._connection, self._limit = connection, source.max_rows_per_query
        self._dimension, self._most = dimension, most
        system = READABLE[source.database.system]
        schema, name = split_name(source.table)
        stored, key = described(connection, schema, name)
        if not stored:
            raise LoadError(f'The connection "{source.database.name}" has no table or view "{source.table}".')
        self.columns = list(stored)
        self.types = {name: column_type(type_, system.is_typed) for name, type_ in stored.items()}
        self.key: Sequence[str] = key
        self._table = sa.table(name, schema=schema)
        self._may_pass = Pushdown(system, stored, self.types).may_pass(filter)

    def packages(self, columns: Sequence[str]) -> Iterator[pl.DataFrame]:
        names = list(dict.fromkeys(columns)) or self.columns[:1]
        rows: sa.Select[*tuple[Any, ...]] = (
            sa.select(*map(sa.column, names)).select_from(self._table).where(self._may_pass)
        )
        planned = None
        if self._most:
            queries = [rows.limit(min(self._most, self._limit or self._most))]
        elif self._limit:
            parts, planned = self._parts(self._limit)
            queries = [rows.where(part) for part in parts]
        else:
            queries = [rows]
        line, size = 1, _FIRST_PACKAGE_ROWS
        for query in queries:
            result = self._connection.execute(query, execution_options={"stream_results": True})
            while fetched := result.fetchmany(size):
                values = zip(names, zip(*fetched, strict=True), strict=True)
                package = pl.DataFrame({name: texts(column, self.types[name]) for name, column in values})
                row_bytes = package.estimated_size() / package.height + _CELL_BYTES * package.width
                size = max(1, min(8 * size, int(PACKAGE_BYTES / row_bytes)))
                self.progress = min(1.0, (line - 1 + package.height) / planned) if planned else 0.0
                yield package.with_columns(pl.int_range(line, line + package.height).alias(LINE))
                line += package.height
        if planned is not None and planned != line - 1:
            raise StartOverError(
                f"The source {self.label} gave {line - 1:,} rows where it had counted {planned:,} in the same "
                "transaction. A table that changes outside transactions cannot be read in several queries."
            )
        self.progress = 1.0

    def place(self, row: Mapping[str, Any]) -> str:
        return row_by_key(self.label, self.key if all(name in row for name in self.key) else (), row)

    def _parts(self, limit: int) -> tuple[list[Test], int]:
        """Conditions that each admit at most `limit` rows, and how many rows they admit together."""
        counting = sa.select(sa.func.count()).select_from(self._table).where(self._may_pass)
        count = int(self._connection.execute(counting).scalar_one())
        if count <= limit:
            return [sa.true()], count
        if not self._dimension:
            raise _too_many(self.label, count, limit, "Run it from a pipeline as an Integration with Smart Split")
        if self._dimension == ANY_PIECES:
            return self._key_ranges(count, limit), count
        if self._dimension not in self.types:
            raise _too_many(self.label, count, limit, "Split on one of the table's own columns")
        column: sa.ColumnClause[Any] = sa.column(self._dimension)
        groups: list[list[Any]] = []
        room = 0
        for rows, member in self._connection.execute(
            counting.add_columns(column).group_by(column).limit(MAX_MEMBERS + 1)
        ):
            if int(rows) > limit:
                which = f"{self.label}, where {column.name} is {'NULL' if member is None else quoted(str(member))},"
                raise _too_many(which, int(rows), limit, f'Split on a finer dimension than "{column.name}"')
            if int(rows) > room or len(groups[-1]) == MAX_LISTED:
                groups.append([])
                room = limit
            # MySQL would compare a number with its text as floats.
            is_spelled_number = isinstance(member, str) and self.types[column.name].is_exact_number
            groups[-1].append(
                Decimal(member) if is_spelled_number and self._connection.dialect.name == "mysql" else member
            )
            room -= int(rows)
        if sum(map(len, groups)) > MAX_MEMBERS:
            raise _too_many(self.label, count, limit, f'Split on a column with fewer values than "{column.name}"')
        self.notes.append(f"Read in {len(groups):,} queries of one transaction, to keep within the source's limit.")
        return [_among(column, group) for group in groups], count

    def _key_ranges(self, count: int, limit: int) -> list[Test]:
        if len(self.key) != 1:
            raise _too_many(self.label, count, limit, "It has no key of one column, so split it by Single or Group")
        key: sa.ColumnClause[Any] = sa.column(self.key[0])
        ranges: list[Test] = []
        above: Test = sa.true()
        while len(ranges) * limit + limit < count:
            following = sa.select(key).select_from(self._table).where(self._may_pass, above).order_by(key)
            last = sa.literal(self._connection.execute(following.offset(limit - 1).limit(1)).scalar_one())
            ranges.append(sa.and_(above, key <= last))
            above = key > last
        return [*ranges, above]


def _among(column: sa.ColumnClause[Any], members: Sequence[Any]) -> Test:
    listed = column.in_([sa.literal(each) for each in members if each is not None])
    return sa.or_(listed, column.is_(None)) if None in members else listed


def _too_many(what: str, rows: int, limit: int, remedy: str) -> LoadError:
    return LoadError(
        f"{what} would give {rows:,} rows in one query, and the source's limit is {limit:,}. "
        f"{remedy}, or raise max_rows_per_query."
    )
