"""Replace clears related tables before the tables that their rows may refer to, and fills them afterwards."""

from collections.abc import Sequence

from msgspec import structs
from psycopg import sql

from engine.plan import Column, LoadPlan
from engine.pool.staged_table import StagedTable
from engine.postgres.catalog import Table
from engine.postgres.fence import Fence
from engine.postgres.folding import COMMA, Rows
from engine.postgres.guards import Guard
from engine.postgres.modes import clear
from engine.postgres.session import compose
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
    theirs = [
        next((it.name for it in parent.plan.columns if _is_inherited(own[field.name], it)), "") for field in fields
    ]
    if not (fields and all(theirs) and len(fields) == len(region) and rows.count):
        return None
    columns = COMMA.join(
        compose("{}::{} as {}", sql.Identifier(name), sql.SQL(field.type.sql), sql.Identifier(field.name))
        for name, field in zip(theirs, fields, strict=True)
    )
    query = compose("create temp table {} on commit drop as select distinct {} from {}", _PARENTS, columns, rows.table)
    return Rows(rows.session, _PARENTS, rows.session.execute(query).rowcount, fields, (), (), None)


def _is_inherited(column: Column, parents: Column) -> bool:
    """As `../ID` of a line is `ID` of its invoice."""
    steps_up = len(column.source.removesuffix(parents.source)) // 3
    is_same = column.source == "../" * steps_up + parents.source and bool(steps_up) == bool(parents.source)
    return is_same and column == structs.replace(parents, name=column.name, source=column.source)


def what_is_cleared(related: Sequence[StagedTable]) -> list[str]:
    """For a preview."""
    notices = []
    for table in related:
        if table.target and table.plan.mode == "replace":
            columns = " and ".join(map(quoted, region_columns(table.plan.target.region)))
            rows = f"the rows that have the loaded values of {columns}" if columns else "every row"
            notices.append(f"In {table.target.name}, Replace first clears {rows}.")
    return notices
