"""Locks a pool's tables, and takes the rows of some files out of them for a correction or a withdrawal."""

from collections.abc import Sequence

from psycopg import sql

from engine.errors import LoadError
from engine.layout import Field
from engine.plan import LoadPlan
from engine.pool.plans import FILE_ID, has_file_id
from engine.postgres.catalog import Table, split_name
from engine.postgres.deleting import delete, sparing_dependants
from engine.postgres.fence import Fence
from engine.postgres.guards import refuse_locked
from engine.postgres.publishing import Note, locked_target
from engine.postgres.session import Session, compose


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


def remove_rows(fence: Fence, plan: LoadPlan, targets: Sequence[Table | None], ids: Sequence[int]) -> int:
    """The tables go in the order opposite to publishing, as their foreign keys would have it."""
    removed = 0
    for target in filter(None, reversed(targets)):
        if not has_file_id(target):
            raise LoadError(f'{target.name} no longer has the column "{FILE_ID}", so a file\'s rows cannot be found.')
        refuse_locked(
            fence, plan.locks, target, compose("(select * from {} t where {})", target.identifier, rows_of(ids))
        )
        with sparing_dependants(fence.session, target):
            removed += delete(fence.session, target, rows_of(ids))
    return removed
