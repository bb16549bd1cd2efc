"""Locks a pool's tables, and takes the rows of some files out of them for a correction or a withdrawal."""

from collections.abc import Sequence

from psycopg import sql

from engine.errors import LoadError
from engine.layout import Field
from engine.outcome import Outcome
from engine.plan import LoadPlan
from engine.pool.ledger import Ledger
from engine.pool.plans import FILE_ID, has_file_id, tables_of
from engine.pool.shares import Shares
from engine.postgres.catalog import Table, split_name
from engine.postgres.deleting import delete, sparing_dependants
from engine.postgres.fence import Fence
from engine.postgres.guards import refuse_locked
from engine.postgres.publishing import Note, locked_target
from engine.postgres.regions import NO_ROW
from engine.postgres.session import Session, compose
from engine.tally import counted


def rows_of(ids: Sequence[int]) -> sql.Composed:
    """A condition on the row `t`."""
    return compose("t.{} in (select unnest({}::bigint[]))", sql.Identifier(FILE_ID), sql.Literal(list(ids)))


def locked_targets(
    session: Session, tables: Sequence[tuple[LoadPlan, Sequence[Field]]], note: Note
) -> list[Table | None]:
    """Every load locks them in the order of their names, so that no two wait for each other."""
    order = sorted(range(len(tables)), key=lambda at: split_name(tables[at][0].target.table)[1])
    found = {at: locked_target(session, *tables[at], note) for at in order}
    return [found[at] for at in range(len(tables))]


def shares_in(ledger: Ledger, plan: LoadPlan, targets: Sequence[Table | None]) -> list[Shares]:
    return [Shares(ledger, at, table, targets[at]) for at, table in enumerate(tables_of(plan))]


def rows_with(target: Table, shares: Shares, ids: Sequence[int]) -> sql.Composable:
    """A condition on the row `t`: it holds something of these files."""
    by_id = rows_of(ids) if ids and has_file_id(target) else NO_ROW
    return compose("({} or {})", by_id, shares.rows_with(ids)) if shares.are_held_by(ids) else by_id


def remove_rows(
    fence: Fence, plan: LoadPlan, ledger: Ledger, targets: Sequence[Table | None], ids: Sequence[int]
) -> Outcome:
    """The tables go in the order opposite to publishing, as their foreign keys would have it."""
    session, tables = fence.session, list(zip(targets, shares_in(ledger, plan, targets), strict=True))
    has_shares = any(shares.are_held_by(ids) for _, shares in tables)
    removed = restated = 0
    for target, shares in reversed(tables):
        if not target:
            continue
        if not (has_file_id(target) or has_shares):
            raise LoadError(f'{target.name} no longer has the column "{FILE_ID}", so a file\'s rows cannot be found.')
        changed = compose("(select * from {} t where {})", target.identifier, rows_with(target, shares, ids))
        refuse_locked(fence, plan.locks, target, changed)
        with sparing_dependants(session, target):
            if shares.are_held_by(ids):
                count, emptied = shares.take_out(ids)
                restated, removed = restated + count, removed + delete(session, target, emptied)
                shares.forget(ids)
            if has_file_id(target):
                removed += delete(session, target, rows_of(ids))
    return Outcome(cleared=removed, notes=(f"Took earlier amounts out of {counted(restated)}.",) if restated else ())
