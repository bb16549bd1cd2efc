"""What the first start after a restore sees to. The restore leaves a note in the database, and migrates nothing."""

from django.db import connection
from django.db.models import F
from django.db.models.functions import Now

from config.backups.archive import NOTE_TABLE
from connections.spec import CONNECTION
from console.models import Definition
from replication.models import Follower
from runs.deployment import Deployment

# Ahead of any that a target has seen since the backup.
_TURNS_AHEAD = 10**8
_RUNS_AHEAD = 10**6


def see_to_restore() -> int | None:
    """Returns the port that the warehouse had, if there was a restore. Call in a transaction."""
    with connection.cursor() as cursor:
        if NOTE_TABLE not in connection.introspection.table_names(cursor):
            return None
        cursor.execute(f"select made_at, warehouse_port, resumes from {NOTE_TABLE}")
        made_at, port, resumes = cursor.fetchone()
        cursor.execute(f"drop table {NOTE_TABLE}")
    # Other databases have not gone back in time, so a start that is due again would load their rows twice.
    must_hold = not resumes and Definition.objects.filter(kind=CONNECTION.name, body__has_key="url").exists()
    if must_hold:  # their requests name runs by number
        with connection.cursor() as cursor:
            cursor.execute(
                "select setval(it, nextval(it) + %s) from pg_get_serial_sequence('runs_run', 'id') it", [_RUNS_AHEAD]
            )
    Deployment.change(inbox_mark="", held_since=made_at if must_hold else None)
    # Changes that were applied after the backup are gone from the source's log.
    Follower.objects.update(turn=F("turn") + _TURNS_AHEAD, lease_until=None)
    Follower.objects.exclude(followed_version=None).update(requested="reinstall")
    Follower.objects.filter(is_started=True).update(due_at=Now())
    return int(port) if port else None
