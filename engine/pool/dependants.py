"""Replace clears related tables before the tables that their rows may refer to, and fills them afterwards."""

import re
from collections.abc import Sequence

from msgspec import structs
from psycopg import sql

from engine.plan import Column, LoadPlan
from engine.pool.plans import source_of
from engine.pool.staged_table import StagedTable
from engine.postgres.catalog import Table
from engine.postgres.fence import Fence
from engine.postgres.folding import COMMA, Rows
from engine.postgres.guards import Guard
from engine.postgres.modes import clear
from engine.postgres.session import compose, each
from engine.regions import region_columns
from engine.rows.reader import quoted

_PARENTS = sql.Identifier("pg_temp", "splitdeck_parents")


def clear_related(fence: Fence, tables: Sequence[StagedTable]) -> int:
    """Returns how many rows went. Whatever guards a Replace guards this too."""
    cleared = 0
    for table in reversed(tables[1:]):
        if table.target and table.plan.mode == "replace":
            cleared += _clear(fence, table.plan, table.rows(), table.target)
            for parent in tables[: table.number]:
                if rows := _as_region(parent, table):
                    cleared += _clear(fence, table.plan, rows, table.target)
    return cleared


def _clear(fence: Fence, plan: LoadPlan, rows: Rows, target: Table) -> int:
    guard = Guard(fence.schema, plan, rows, target)
    for objection in guard.objections():
        objection()
    cleared = clear(fence.session, plan, target, guard.region, rows.count)
    fence.session.execute("discard temp")  # publishing the table needs the same names
    return cleared


def _as_region(parent: StagedTable, table: StagedTable) -> Rows | None:
    """The parent's values of the table's region, if it has them all. An invoice may come back without any line."""
    region, rows = region_columns(table.plan.target.region), parent.rows()
    own = {column.name: column for column in table.plan.columns}
    fields = [field for field in table.layout.fields if field.name in region]
    theirs = [_inherited(own[field.name], parent.plan) for field in fields]
    if not (fields and all(theirs) and len(fields) == len(region) and rows.count):
        return None
    columns = COMMA.join(
        compose("{}::{} as {}", sql.Identifier(name), sql.SQL(field.type.sql), sql.Identifier(field.name))
        for name, field in zip(theirs, fields, strict=True)
    )
    values = compose("select distinct {} from {}", columns, rows.table)
    own_values = compose("select {} from {}", each("{0}", [field.name for field in fields]), table.rows().table)
    if rows.session.value(compose("select true from ({} except {}) strays limit 1", own_values, values)):
        return None  # it is no parent after all
    count = rows.session.execute(compose("create temp table {} on commit drop as {}", _PARENTS, values)).rowcount
    return Rows(rows.session, _PARENTS, count, fields, (), (), None)


def _inherited(column: Column, parent: LoadPlan) -> str:
    """The parent's column, as `../ID` of a line is `ID` of its invoice. Any element may have an ID, so names count."""
    element = (source_of(parent).record or "").rpartition("/")[2]
    for theirs in parent.columns:
        is_path = re.fullmatch(rf"(\.\./)+{re.escape(theirs.source)}", column.source) or not (
            column.source or theirs.source
        )
        is_named = _plain(column.name) in (_plain(theirs.name), _plain(element + theirs.name))
        if is_path and is_named and structs.replace(column, name=theirs.name, source=theirs.source) == theirs:
            return theirs.name
    return ""


def _plain(name: str) -> str:
    return re.sub(r"[\W_]", "", name).casefold()


def what_is_cleared(related: Sequence[StagedTable]) -> list[str]:
    """For a preview."""
    notices = []
    for table in related:
        if table.target and table.plan.mode == "replace":
            columns = " and ".join(map(quoted, region_columns(table.plan.target.region)))
            rows = f"the rows that have the loaded values of {columns}" if columns else "every row"
            notices.append(f"In {table.target.name}, Replace first clears {rows}.")
    return notices
