"""Deletes a region of a target, and makes sure that this did neither less nor more than it says."""

from collections.abc import Iterator
from contextlib import contextmanager

from psycopg import sql

from engine.errors import LoadError
from engine.postgres.catalog import Table
from engine.postgres.session import Session, compose

# The server's own counters need no right to read the tables.
_CHANGED_DEPENDANTS = """
    select distinct conrelid::regclass::text,
           pg_stat_get_xact_tuples_deleted(conrelid) + pg_stat_get_xact_tuples_updated(conrelid)
    from pg_constraint
    where confrelid = %(table)s and confdeltype in ('c', 'n', 'd')
      and coalesce(pg_partition_root(conrelid), conrelid)::oid <> %(table)s
"""


def delete(session: Session, target: Table, region: sql.Composable) -> int:
    """`region` is a condition on the row `t`. Returns how many rows went."""
    rows = compose("from {} t where {}", target.identifier, region)
    deleted = session.execute(sql.SQL("delete ") + rows).rowcount
    if target.may_ignore_writes and (left := session.value(sql.SQL("select count(*) ") + rows)):
        raise LoadError(
            f"The table {target.name} kept {left:,} of the rows that were to be cleared. "
            "A trigger, rule or row security policy on it stops them from being deleted, so nothing was changed."
        )
    return deleted


@contextmanager
def sparing_dependants(
    session: Session, target: Table, doer: str, remedy: str = "Clear those rows first"
) -> Iterator[None]:
    """Goes around deleting rows. Nothing would bring back those that a foreign key takes with them."""

    def changes() -> dict[str, int]:
        return dict(session.execute(_CHANGED_DEPENDANTS, {"table": target.oid}).fetchall()) if target.has_hooks else {}

    before = changes()
    yield
    for name, count in changes().items():
        if lost := count - before.get(name, 0):
            raise LoadError(
                f"{doer} would also delete or unlink {lost:,} of the rows of {name}, whose foreign key refers to "
                f"{target.name}, so nothing was changed. {remedy}."
            )
