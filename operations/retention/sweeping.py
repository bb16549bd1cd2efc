"""The hourly clean-up."""

import logging
from contextlib import suppress
from datetime import datetime, timedelta

from django.contrib.sessions.models import Session
from django.db import OperationalError, connection, transaction

from connections.inbox import remove_stale_uploads
from engine.tally import counted
from operations.retention.archived_files import delete_archived
from operations.retention.old_runs import delete_runs
from runs.deployment import Deployment
from runs.retention import retention
from runs.schedules.models import Alarm, Turn
from runs.sealed_plans import PlanPart, unused_parts

logger = logging.getLogger(__name__)


def sweep(now: datetime) -> None:
    Deployment.change(swept_at=now, swept="")
    try:
        Deployment.change(swept=_swept(now))
    except Exception:
        Deployment.change(swept="It did not finish. The coordinator's log says why.")
        raise


def _swept(now: datetime) -> str:
    policy, runs, files, problems = retention(), 0, 0, list[str]()
    Session.objects.filter(expire_date__lt=now).delete()
    remove_stale_uploads()
    if policy.archive_days:
        files = delete_archived(now - timedelta(policy.archive_days))
    if policy.run_days:
        cutoff = now - timedelta(policy.run_days)
        runs, problems = delete_runs(cutoff)
        last_turns = Alarm.objects.exclude(last_turn=None).values("last_turn")
        Turn.objects.filter(run=None, due_at__lt=cutoff).exclude(pk__in=last_turns).delete()
    if runs:
        _delete_unused_parts()
    said = " ".join([f"Deleted {counted(runs, 'run')} and {counted(files, 'archived file')}.", *problems])
    if runs or files or problems:
        logger.info(said, extra={"event": "retention.swept", "runs": runs, "files": files})
    return said


def _delete_unused_parts() -> None:
    """The lock waits for any run that is starting, and has just found its part to be stored already."""
    if not unused_parts():
        return
    with suppress(OperationalError), transaction.atomic(), connection.cursor() as cursor:
        cursor.execute(f"set local lock_timeout = '500ms'; lock table {PlanPart._meta.db_table}")
        PlanPart.objects.filter(pk__in=unused_parts()).delete()
