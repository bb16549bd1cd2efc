"""As much of a filter as another database can apply. Its idea of equal text is looser than a load's, so it is asked
only to leave out rows that surely fail, and the whole filter is applied again to those that it sends."""

from collections.abc import Callable, Mapping
from datetime import date, timedelta
from decimal import Decimal
from typing import Any

import polars as pl
import sqlalchemy as sa

from engine.databases.systems import System
from engine.rows.values import read_values
from engine.slices import And, Days, Members, Not, Or, Pattern, Range, Slice
from engine.types import DECIMAL, ColumnType

MAX_LISTED = 1000  # Oracle's limit for IN

Test = sa.ColumnElement[bool]
Value = int | Decimal | date
_PARSERS: dict[str, Callable[[str], Value]] = {"integer": int, "decimal": Decimal, "date": date.fromisoformat}


class Pushdown:
    def __init__(self, system: System, stored: Mapping[str, Any], types: Mapping[str, ColumnType]) -> None:
        """`stored` has SQLAlchemy's type for each column."""
        self._system, self._stored, self._types = system, stored, types

    def may_pass(self, predicate: Slice) -> Test:
        return self._test(predicate, is_loose=True)

    def _test(self, predicate: Slice, is_loose: bool) -> Test:
        """Loose, it may admit rows that fail. Otherwise it may miss rows that pass. It is never NULL."""
        match predicate:
            case And(parts):
                return sa.and_(sa.true(), *(self._test(part, is_loose) for part in parts))
            case Or(parts):
                return sa.or_(sa.false(), *(self._test(part, is_loose) for part in parts))
            case Not(part):
                return ~self._test(part, not is_loose)
        column: sa.ColumnClause[Any] = sa.column(predicate.column)
        if predicate.column not in self._types:  # unpivoting makes it
            return sa.true() if is_loose else sa.false()
        found = self._exact(predicate, column)
        if found is None:
            found = self._by_spelling(predicate, column) if is_loose else sa.false()
        takes_null = isinstance(predicate, Members) and None in predicate.values
        return sa.or_(column.is_(None), found) if takes_null else sa.and_(column.is_not(None), found)

    def _exact(self, predicate: Slice, column: sa.ColumnClause[Any]) -> Test | None:
        type_ = self._types[column.name]
        match predicate:
            case Members(_, members, as_text=False) if len(members) <= MAX_LISTED:
                values = [self._value(each, type_) for each in members if each is not None]
                return None if None in values else column.in_(values) if values else sa.false()
            case Range(_, low, high, includes_low, includes_high, as_text=False):
                bounds = {">=" if includes_low else ">": low, "<=" if includes_high else "<": high}
                typed = {op: self._value(bound, type_) for op, bound in bounds.items() if bound is not None}
                if None not in typed.values():
                    return sa.and_(sa.true(), *(column.bool_op(op)(bound) for op, bound in typed.items()))
            case Days(_, first, last) if self._system.is_typed and type_.kind in ("date", "timestamp"):
                return sa.and_(column >= first, column < last + timedelta(days=1))
        return None

    def _value(self, text: str, type_: ColumnType) -> Value | None:
        """None where the database might compare it differently."""
        if type_.kind not in (_PARSERS if self._system.is_typed else ["integer"]):
            return None
        read = read_values(pl.Series([text]), DECIMAL if type_.kind == "decimal" else type_).sound[0]
        return None if read is None else _PARSERS[type_.kind](read)

    def _by_spelling(self, predicate: Slice, column: sa.ColumnClause[Any]) -> Test:
        """Only plain letters are sent, since a column's character set may lack the others."""
        stored = self._stored[column.name]
        if not isinstance(stored, sa.String if self._system.has_plain_text else sa.VARCHAR | sa.NVARCHAR):
            return sa.true()
        match predicate:
            case Members(_, members) if len(members) <= MAX_LISTED and "".join(filter(None, members)).isascii():
                return column.in_([each for each in members if each is not None])
            case Pattern(_, pattern) if pattern.isascii():
                pieces = ("%" if is_wild else "/" * (each in "%_/[") + each for each, is_wild in predicate.pieces())
                return column.like("".join(pieces), escape="/")
        return sa.true()
