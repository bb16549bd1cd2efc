"""Takes back what a dead, frozen or cut-off process holds, since others would wait for it for ever."""

import logging
import threading
import time
from collections.abc import Sequence
from datetime import timedelta
from functools import partial

from django.db import Error, connection
from django.db.models.functions import Now

from console.statuses import Status
from engine.postgres.fence import Claim
from engine.postgres.settling import stop_reading
from runs.errands import Errands
from runs.heartbeat import INTERVAL, SESSION_PREFIX, session_name
from runs.leases import LEASE
from runs.models import Process, Task
from runs.steps import databases_of

_MISSED_BEATS = timedelta(seconds=2 * INTERVAL)
# A heartbeat speaks twice a second. A session that waits for the server's disk is not silent.
_END_SILENT_SESSIONS = """
    select pg_terminate_backend(pid) from (
        select pid, bool_and(
            (wait_event_type in ('Client', 'Lock') and state_change < now() - make_interval(secs => %s)) is true
        ) over (partition by application_name) as is_silent
        from pg_stat_activity
        where datname = current_database() and usename = session_user and starts_with(application_name, %s)
    ) sessions where is_silent
"""

logger = logging.getLogger(__name__)


def watch_for_silence() -> None:
    """On a thread of its own, since the coordinator may itself be waiting for a frozen worker's lock."""

    def watch() -> None:
        while True:
            try:
                end_silent_sessions()
                end_leases_of_the_dead()
            except Error:  # the heartbeat reports it
                connection.close()
            time.sleep(INTERVAL)

    threading.Thread(target=watch, daemon=True).start()


def end_silent_sessions() -> None:
    with connection.cursor() as cursor:
        cursor.execute(_END_SILENT_SESSIONS, [LEASE.total_seconds(), SESSION_PREFIX])
        if cursor.rowcount:
            logger.warning("Ended %s sessions of processes that have stopped answering.", cursor.rowcount)


def end_leases_of_the_dead() -> None:
    """A worker that has no session left need not be waited for."""
    quiet = Process.objects.filter(role=Process.Role.WORKER, seen_at__lt=Now() - _MISSED_BEATS)
    if not (names := [str(worker) for worker in quiet]):
        return
    with connection.cursor() as cursor:
        cursor.execute("select application_name from pg_stat_activity where datname = current_database()")
        connected = {name for (name,) in cursor.fetchall()}
    dead = [name for name in names if session_name(name) not in connected]
    Task.objects.filter(
        status=Status.RUNNING,
        lease_until__lt=Now() + LEASE - _MISSED_BEATS,  # or another attempt has claimed it meanwhile
        attempts__status=Status.RUNNING,
        attempts__worker__in=dead,
    ).update(lease_until=Now())


def end_abandoned_sessions(errands: Errands, expired: Sequence[Task]) -> None:
    """The next attempt would do this too, but every other worker may be waiting for the locks of these sessions."""
    for task in expired:
        errands.start(f"attempt {task.attempt} of task {task.pk}", partial(_end_sessions, task))


def _end_sessions(task: Task) -> None:
    for database in filter(None, databases_of(task.load)):
        stop_reading(database, Claim(task.load.key, task.epoch, task.pk, task.attempt + 1))
