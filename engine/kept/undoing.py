"""Saves the target's rows before and after a Standard load, and puts them back."""

from collections.abc import Iterator
from contextlib import contextmanager
from uuid import UUID

from psycopg import sql

from engine.errors import LoadError
from engine.kept import versions
from engine.kept.images import add_blank_column, forget_images, save_images, saved_images
from engine.kept.restoring import CHANGES, Restoring
from engine.layout import FILE_ID
from engine.locking import refuse_locked_pov
from engine.outcome import Outcome
from engine.plan import LoadPlan
from engine.pool import journal
from engine.pool.ledger import find_ledger
from engine.pool.plans import has_file_id
from engine.postgres.catalog import Table, find_table
from engine.postgres.fence import Fence
from engine.postgres.folding import Rows
from engine.postgres.guards import forget, refuse_locked
from engine.postgres.regions import EVERY_ROW, among_keys, any_of, same_values
from engine.postgres.session import compose


@contextmanager
def remembered(
    fence: Fence, plan: LoadPlan, rows: Rows, target: Table | None, touched: sql.Composable
) -> Iterator[None]:
    """Goes around applying the mode. `touched` covers the target rows that it may change or remove."""
    if not plan.standard:
        yield
        return
    scope = _written(plan, rows, target, touched) if target else EVERY_ROW
    if target:
        scope = any_of(target, [scope, rows.corrected]) if rows.corrected else scope
        save_images(fence, target, scope, "before", rows.count)
    yield
    target = target or find_table(fence.session, plan.target.table)
    assert target
    save_images(fence, target, scope, "after", rows.count)
    allow_undo(fence, signature(target))


def allow_undo(fence: Fence, columns: str = "") -> None:
    """Without `columns`, the load has left the target alone."""
    query = "update {schema}.imports set undoable_columns = {columns} where load = {key}"
    fence.session.execute(fence.sql(query, columns=sql.Literal(columns)))


def undo(fence: Fence, plan: LoadPlan, load: UUID, target: Table | None) -> Outcome:
    """Call in a transaction that has locked the target."""
    refuse_locked_pov(plan)
    session, key = fence.session, sql.Literal(load)
    columns = session.value(fence.sql("select undoable_columns from {schema}.imports where load = {load}", load=key))
    versions.take_back(fence, plan, load)
    if columns is None:
        raise LoadError(
            f"This load of {plan.name} can no longer be undone: it has been undone already, its retention has "
            f"passed, or it is not among the last {versions.UNDOABLE_LOADS} of its point of view."
        )
    summary = "The kept rows are as they were before the load."
    if columns:
        if not target or columns not in signatures(target):
            raise LoadError(f"The table {plan.target.table} has been dropped or altered since the load.")
        # An Append without a key lets others write, but the rows must stay where they are found.
        session.execute(compose("lock table {} in share row exclusive mode", target.identifier))
        if columns != signature(target):
            add_blank_column(fence, load, FILE_ID)
        before, after = saved_images(fence, load, target, "before"), saved_images(fence, load, target, "after")
        _refuse_unrecorded(fence, load, target, after)
        restoring = Restoring(session, plan, target)
        restoring.compare(before, after)
        refuse_locked(fence, plan.locks, target, CHANGES)
        removed, restored = restoring.put_back()
        summary = f"Undone. Rows: {removed:,} of the load's taken away, {restored:,} earlier ones put back."
        forget(fence, load)
    if ledger := find_ledger(session, plan, target):
        journal.take_back(ledger, load)
    forget_images(fence, [load])
    return Outcome(summary=summary)


def signature(table: Table) -> str:
    return f"{table.oid} " + " ".join(f"{column.number}:{column.type.sql}" for column in table.columns.values())


def signatures(table: Table) -> list[str]:
    """Under which its loads can be undone. A pool adds its column at the end, and leaves it empty in earlier rows."""
    added = f" {table.columns[FILE_ID].number}:bigint" if has_file_id(table) else ""
    return [signature(table), signature(table).removesuffix(added)]


def _refuse_unrecorded(fence: Fence, load: UUID, target: Table, after: sql.Identifier) -> None:
    query = """select (outcome ->> 'inserted')::bigint > (select count(*) from {after})
               from {schema}.loads where key = {load}"""
    if fence.session.value(fence.sql(query, after=after, load=sql.Literal(load))):
        raise LoadError(
            f"The rows that this load added to {target.name} were not recorded, so it cannot be undone: it appended "
            "them by a key before version 0.3.0, or a trigger altered them. Delete those rows yourself, or load the "
            "period again with Replace."
        )


def _written(plan: LoadPlan, rows: Rows, target: Table, touched: sql.Composable) -> sql.Composable:
    """Also covers the rows that the load adds. Only those of Append are not among the touched ones."""
    if plan.mode != "append":
        return touched
    if rows.key:
        return among_keys(rows.key, rows.table)
    same = same_values(rows.session, {name: target.columns[name] for name in rows.names}, rows.table)
    return compose("exists (select from {} s where {})", rows.table, same)
