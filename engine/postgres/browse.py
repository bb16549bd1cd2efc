"""A target table's rows, for a page or a download."""

import codecs
import csv
import io
import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from decimal import Decimal

from psycopg import sql

from engine.errors import LoadError
from engine.postgres.catalog import Table, unique_keys
from engine.postgres.predicates import where
from engine.postgres.session import Session, compose
from engine.slices import Slice, columns_of

_CHUNK_BYTES = 2**17
# What a spreadsheet would take for a formula: any of = + - @ in front, also at full width, unless it is a plain
# negative number. Python and PostgreSQL read this pattern alike.
_FORMULA = r"^(?!-[0-9]*[.,]?[0-9]+([eE][-+]?[0-9]+)?\Z)(\s*[-=+@\uFF0D\uFF1D\uFF0B\uFF20]|[\t\r\n])"


@dataclass(frozen=True)
class Order:
    column: str
    descending: bool = False


@dataclass(frozen=True)
class Selection:
    session: Session
    table: Table
    filter: Slice
    order: Order | None = None

    def __post_init__(self) -> None:
        for name in columns_of(self.filter) + ([self.order.column] if self.order else []):
            if name not in self.table.columns:
                raise LoadError(f'The table has no column "{name}".')

    def count_and_totals(self, amounts: Iterable[str]) -> tuple[int, dict[str, Decimal]]:
        sums = self._sums(amounts)
        count, *totals = self.session.row(self._select([sql.SQL("count(*)"), *sums.values()]))
        return count, dict(zip(sums, totals, strict=True))

    def totals_by(self, column: str, amounts: Iterable[str], limit: int) -> list[tuple[str | None, int, list[Decimal]]]:
        """The first of the column's values, each with its number of rows and their totals."""
        if column not in self.table.columns:
            raise LoadError(f'The table has no column "{column}".')
        value = self._comparable(column)
        query = self._select([compose("({})::text", value), sql.SQL("count(*)"), *self._sums(amounts).values()])
        query += compose(" group by {0} order by {0} limit {1}", value, sql.Literal(limit))
        return [(member, count, totals) for member, count, *totals in self.session.execute(query)]

    def rows(self, offset: int, limit: int) -> list[tuple[str | None, ...]]:
        """As text. Ties are broken, so that no row is on two pages."""
        page = compose(
            "{} order by {} offset {} limit {}",
            self._select([sql.SQL("t.*")]),
            sql.SQL(", ").join([*self._ordering(), *self._row_identity()]),
            sql.Literal(offset),
            sql.Literal(limit),
        )
        texts = sql.SQL(", ").join(map(_text, self.table.columns))
        return self.session.execute(compose("select {} from ({}) t", texts, page)).fetchall()

    def as_csv(self) -> Iterator[bytes]:
        query = self._select([self._harmless(name) for name in self.table.columns])
        if self.order:
            query += compose(" order by {}", *self._ordering())
        return csv_of(self.session, self.table.columns, query)

    def _select(self, values: list[sql.Composable]) -> sql.Composed:
        listed = sql.SQL(", ").join(values)
        return compose("select {} from {} t where {}", listed, self.table.identifier, where(self.filter))

    def _ordering(self) -> list[sql.Composable]:
        if not self.order:
            return []
        return [compose("{} desc nulls last" if self.order.descending else "{}", self._comparable(self.order.column))]

    def _comparable(self, name: str) -> sql.Composable:
        """Types such as json have no order of their own."""
        return _text(name) if self.table.columns[name].type.kind == "other" else sql.Identifier("t", name)

    def _sums(self, amounts: Iterable[str]) -> dict[str, sql.Composable]:
        return {
            name: compose("coalesce(sum({}), 0)::numeric", sql.Identifier(name))
            for name, column in self.table.columns.items()
            if name in amounts and column.type.is_exact_number
        }

    def _row_identity(self) -> list[sql.Composable]:
        for key in unique_keys(self.session, self.table):
            if all(self.table.columns[name].required for name in key):
                return [sql.Identifier("t", name) for name in key]
        if self.table.is_writable:
            return [sql.SQL("t.tableoid, t.ctid")]
        return [*map(_text, self.table.columns)]

    def _harmless(self, name: str) -> sql.Composable:
        if self.table.columns[name].type.kind in ("integer", "boolean"):
            return _text(name)
        return harmless(_text(name))


def harmless(text: sql.Composable) -> sql.Composed:
    """An apostrophe goes before any text that looks like a formula."""
    # Most text starts with a digit or a letter, which is much cheaper to see than the pattern.
    template = """case when ascii({0}) between 48 and 57 or ascii({0}) between 65 and 122 then {0}
                       when ({0}) collate "C" ~ {1} then '''' || {0} else {0} end"""
    return compose(template, text, sql.Literal(_FORMULA))


def harmless_name(name: str) -> str:
    return "'" * bool(re.match(_FORMULA, name)) + name


def csv_of(session: Session, columns: Iterable[str], query: sql.Composed) -> Iterator[bytes]:
    """In UTF-8 with the mark that Excel needs."""
    header = io.StringIO()
    csv.writer(header, lineterminator="\n").writerow(map(harmless_name, columns))
    chunk = bytearray(codecs.BOM_UTF8 + header.getvalue().encode())
    with session.cursor().copy(compose("copy ({}) to stdout (format csv)", query)) as copy:
        for line in copy:
            chunk += line
            if len(chunk) >= _CHUNK_BYTES:
                yield bytes(chunk)
                chunk.clear()
    yield bytes(chunk)


def _text(name: str) -> sql.Composable:
    return compose("{}::text", sql.Identifier("t", name))
