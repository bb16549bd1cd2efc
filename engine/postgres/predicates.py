"""Slices as SQL. Values are untyped literals, so the column's own type and collation decide what they mean."""

from collections.abc import Iterable
from datetime import timedelta

from psycopg import sql

from engine.postgres.session import compose
from engine.slices import And, Codes, Days, Members, Not, Or, Pattern, Range, Slice


def where(predicate: Slice, *of: str) -> sql.Composable:
    """`of` qualifies the columns, as with a trigger's "new"."""
    match predicate:
        case Members(column, values, as_text=True):
            return compose(
                '({}::text collate "default" = any({}::text[]))', sql.Identifier(*of, column), sql.Literal([*values])
            )
        case Members(column, values):
            return one_of(sql.Identifier(*of, column), values)
        case Range(column, low, high, includes_low, includes_high, as_text):
            bounds = [(">=" if includes_low else ">", low), ("<=" if includes_high else "<", high)]
            name = compose('{}::text collate "C"' if as_text else "{}", sql.Identifier(*of, column))
            tests = [compose("{} {} {}", name, sql.SQL(op), sql.Literal(to)) for op, to in bounds if to is not None]
            return _joined(" and ", tests or [compose("{} is not null", name)])
        case Pattern(column):
            return compose('{}::text collate "C" like {}', sql.Identifier(*of, column), sql.Literal(_like(predicate)))
        case Days(column, first, last):
            return where(Range(column, str(first), str(last + timedelta(days=1)), includes_high=False), *of)
        case Codes(column, codes):
            plain = compose(
                """ltrim(lower(nullif(btrim({}::text), '')), '0') collate "C\"""", sql.Identifier(*of, column)
            )
            return one_of(plain, codes)
        case And(parts):
            return _joined(" and ", [where(part, *of) for part in parts] or [sql.SQL("true")])
        case Or(parts):
            return _joined(" or ", [where(part, *of) for part in parts] or [sql.SQL("false")])
        case Not(part):
            return compose("(({}) is not true)", where(part, *of))


def one_of(expression: sql.Composable, values: Iterable[str | None]) -> sql.Composable:
    wanted = list(values)
    tests = [compose("{} is null", expression)] if None in wanted else []
    if present := [sql.Literal(value) for value in wanted if value is not None]:
        tests.append(compose("{} in ({})", expression, sql.SQL(",").join(present)))
    return _joined(" or ", tests or [sql.SQL("false")])


def _joined(word: str, parts: Iterable[sql.Composable]) -> sql.Composable:
    return compose("({})", sql.SQL(word).join(parts))


def _like(pattern: Pattern) -> str:
    return "".join(
        {"*": "%", "?": "_"}[piece] if is_wildcard else "\\" * (piece in "%_\\") + piece
        for piece, is_wildcard in pattern.pieces()
    )
