"""Finds out from outside that a job waits for a lock, whichever of its statements has met it."""

from contextlib import suppress
from uuid import UUID

from engine.errors import LoadError
from engine.postgres.session import connect
from engine.sources import Database

WAITING_FOR_LOCK = "Waiting for a lock"
_BLOCKER = """
    select wanted.relation::regclass::text, holder.pid, holder.usename::text
    from pg_stat_activity own
    join pg_locks wanted on wanted.pid = own.pid and not wanted.granted
    join pg_stat_activity holder on holder.pid = any(pg_blocking_pids(own.pid))
    where starts_with(own.application_name, %(job)s) and not starts_with(holder.application_name, %(job)s)
      and own.datname = current_database() and own.wait_event_type = 'Lock' and own.query_start < now() - interval '1 s'
    order by holder.pid limit 1
"""


def lock_wait(database: Database, job: UUID) -> str:
    """In words. Empty if it waits for none, or if the database does not answer, which the job will report itself."""
    with suppress(LoadError), connect(database) as session, session.transaction():
        session.limit_statements(5)
        if found := session.execute(_BLOCKER, {"job": f"splitdeck {job.hex}"}).fetchone():
            table, pid, role = found
            what = f'{f" on {table}" if table else ""} in "{database.name}"'
            return f"{WAITING_FOR_LOCK}{what}, behind session {pid}{f' of the role {role}' if role else ''}."
    return ""
