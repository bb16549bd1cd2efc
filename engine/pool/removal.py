"""Takes the rows of some files out of the target, for a correction or a withdrawal."""

from collections.abc import Sequence

from psycopg import sql

from engine.errors import LoadError
from engine.plan import LoadPlan
from engine.pool.plans import FILE_ID, has_file_id
from engine.postgres.catalog import Table
from engine.postgres.deleting import delete, sparing_dependants
from engine.postgres.fence import Fence
from engine.postgres.guards import refuse_locked
from engine.postgres.session import compose


def rows_of(ids: Sequence[int]) -> sql.Composed:
    """A condition on the row `t`."""
    return compose("t.{} in (select unnest({}::bigint[]))", sql.Identifier(FILE_ID), sql.Literal(list(ids)))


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
