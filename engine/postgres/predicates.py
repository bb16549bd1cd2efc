"""Slices as SQL. Values are untyped literals, so the column's own type and collation decide what they mean."""

from collections.abc import Iterable

from psycopg import sql

from engine.postgres.session import compose
from engine.slices import And, Members, Not, Or, Pattern, Range, Slice


def where(predicate: Slice) -> sql.Composable:
    match predicate:
        case Members(column, values, as_text=True):
            return one_of(compose('{}::text collate "default"', sql.Identifier(column)), values)
        case Members(column, values):
            return one_of(sql.Identifier(column), values)
        case Range(column, low, high, includes_low, includes_high):
            bounds = [(">=" if includes_low else ">", low), ("<=" if includes_high else "<", high)]
            name = sql.Identifier(column)
            tests = [compose("{} {} {}", name, sql.SQL(op), sql.Literal(to)) for op, to in bounds if to is not None]
            return _joined(" and ", tests or [compose("{} is not null", name)])
        case Pattern(column):
            return compose('{}::text collate "C" like {}', sql.Identifier(column), sql.Literal(_like(predicate)))
        case And(parts):
            return _joined(" and ", [*map(where, parts)] or [sql.SQL("true")])
        case Or(parts):
            return _joined(" or ", [*map(where, parts)] or [sql.SQL("false")])
        case Not(part):
            return compose("(({}) is not true)", where(part))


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
