"""Wakes processes that wait for a change in the console's database. They also poll, so a lost signal only delays."""

from django.db import connection

COORDINATOR = "splitdeck_coordinator"
RUN_ENDED = "splitdeck_run_ended"


def send(channel: str) -> None:
    """Delivered when the present transaction commits."""
    with connection.cursor() as cursor:
        cursor.execute("select pg_notify(%s, '')", [channel])


def listen(channel: str) -> None:
    with connection.cursor() as cursor:
        cursor.execute(f"listen {channel}")


def wait(seconds: float) -> None:
    """Until a signal arrives on a channel that this thread listens to."""
    with connection.wrap_database_errors:
        for _ in connection.connection.notifies(timeout=seconds, stop_after=1):
            pass
