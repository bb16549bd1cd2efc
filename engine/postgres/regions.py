"""Regions as conditions on the row `t` of a target."""

from collections.abc import Sequence

from psycopg import sql

from engine.postgres.predicates import one_of
from engine.postgres.session import Session, compose, each
from engine.regions import Region, RegionColumn

EVERY_ROW, NO_ROW = sql.SQL("true"), sql.SQL("false")


def among_members(region: Region) -> sql.Composable:
    """What the fixed members and member functions say. For a region that is cleared alone, that is all."""
    fixed = [] if region == "all" else [column for column in region if not column.is_derived]
    return sql.SQL(" and ").join(map(_is_member, fixed)) if fixed else EVERY_ROW


def among_combinations(session: Session, columns: Sequence[str], combinations: sql.Composable) -> sql.Composed:
    """Whether the row has one of the table's combinations of the columns. NULL is a value."""
    has_nulls = session.row(compose("select {} from {} s", each("bool_or({0} is null)", columns), combinations))
    # Arrays compare NULL as equal, and unlike IS NOT DISTINCT FROM they can be hashed.
    same = sql.SQL(" and ").join(
        each("array[t.{0}] = array[s.{0}]" if nulls else "t.{0} = s.{0}", [name])
        for name, nulls in zip(columns, has_nulls, strict=True)
    )
    return compose("exists (select from {} s where {})", combinations, same)


def _is_member(column: RegionColumn) -> sql.Composable:
    assert column.members is not None, "a member function is resolved at the job's turn"
    # A hierarchy's members are names, and a parent such as Total has no meaning in a column of numbers.
    return one_of(each("t.{0}::text" if column.function else "t.{0}", [column.name]), column.members)
