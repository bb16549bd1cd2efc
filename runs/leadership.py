"""Which coordinator leads. It holds an advisory lock, which the database takes from it when it falls silent."""

import time
from collections.abc import Callable

from django.db import connection

from runs.heartbeat import process_name
from runs.models import Process

SILENT_SECONDS = 8
_ASK_EVERY = 0.25
_LOCK = "hashtext('splitdeck coordinator')"
_LEADER = f"""
    select application_name from pg_locks join pg_stat_activity using (pid)
    where locktype = 'advisory' and granted and datname = current_database()
      and (classid::bigint << 32 | objid::bigint) = {_LOCK}
"""


def wait_to_lead(meanwhile: Callable[[], None]) -> None:
    """Leads until this thread's connection ends. `meanwhile` is called while another leads."""
    with connection.cursor() as cursor:
        cursor.execute(
            """select set_config('application_name', %(name)s, false),
                      set_config('idle_session_timeout', %(limit)s, false),
                      set_config('idle_in_transaction_session_timeout', %(limit)s, false)""",
            {"name": _label(process_name()), "limit": f"{SILENT_SECONDS}s"},
        )
        while True:  # a statement that waited for the lock would hold up vacuum for as long
            cursor.execute(f"select pg_try_advisory_lock({_LOCK})")
            if cursor.fetchone()[0]:
                return
            meanwhile()
            time.sleep(_ASK_EVERY)


def leader(coordinators: list[Process]) -> Process | None:
    with connection.cursor() as cursor:
        cursor.execute(_LEADER)
        labels = {label for (label,) in cursor.fetchall()}
    return next((each for each in coordinators if _label(str(each)) in labels), None)


def _label(name: str) -> str:
    return f"coordinator {name[-50:]}"  # PostgreSQL keeps 63 bytes
