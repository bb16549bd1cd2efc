"""Finds the line of a file that the target's constraints refused."""

import re
from collections.abc import Iterator
from contextlib import contextmanager

from psycopg import errors, sql

from engine.errors import LineError
from engine.layout import LINE
from engine.postgres.catalog import Table
from engine.postgres.folding import Rows, key_text
from engine.postgres.session import compose, each

_KEY = re.compile(r"\((.+?)\) ?= ?\((.*)\)", re.DOTALL)  # as in: Key (entity, year)=(US, 2026) already exists


@contextmanager
def refusals_explained(rows: Rows, target: Table) -> Iterator[None]:
    try:
        with rows.session.transaction():
            yield
    except (errors.CheckViolation, errors.ForeignKeyViolation, errors.UniqueViolation) as error:
        is_check = isinstance(error, errors.CheckViolation) and error.diag.constraint_name  # else no partition fits
        if rows.file and (found := (_failing_check if is_check else _with_named_key)(rows, target, error)):
            raise LineError(rows.file, *found) from None
        raise


def _failing_check(rows: Rows, target: Table, error: errors.Error) -> tuple[int, str] | None:
    check = rows.session.execute(
        "select pg_get_expr(conbin, conrelid), conkey from pg_constraint where conrelid = %s and conname = %s",
        [target.oid, error.diag.constraint_name],
    ).fetchone()
    names = [name for name, column in target.columns.items() if check and column.number in (check[1] or ())]
    if not (check and names and set(names) <= set(rows.names)):
        return None
    query = "select {0}, {1} from {2} where not ({3}) order by {0} limit 1"
    found = rows.session.execute(
        compose(query, sql.Identifier(LINE), each("{0}::text", names), rows.table, sql.SQL(check[0]))
    ).fetchone()
    if not found:
        return None
    return found[0], (
        f"{key_text(names, found[1:])} breaks the rule "
        f'"{error.diag.constraint_name}" of {target.name}, which is {check[0]}.'
    )


def _with_named_key(rows: Rows, target: Table, error: errors.Error) -> tuple[int, str] | None:
    key = _KEY.search(error.diag.message_detail or "")
    names = [name.strip('"') for name in key[1].split(", ")] if key else []
    is_about_clearing = isinstance(error, errors.ForeignKeyViolation) and error.diag.table_name != target.name
    if not key or is_about_clearing or not set(names) <= set(rows.names):
        return None
    # Of two lines with one key, the later is the repeat.
    order = sql.SQL("desc" if isinstance(error, errors.UniqueViolation) else "asc")
    query = "select {0}, {1} from {2} where concat_ws(', ', {3}) = {4} order by {0} {5} limit 1"
    parts = sql.Identifier(LINE), each("{0}::text", names), rows.table, each("{0}", names), sql.Literal(key[2]), order
    found = rows.session.execute(compose(query, *parts)).fetchone()
    return (found[0], f"{key_text(names, found[1:])} was refused: {error.diag.message_primary}.") if found else None
