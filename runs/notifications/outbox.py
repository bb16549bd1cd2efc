"""Fills the outbox, in the transaction that ends a run."""

import logging

from django.db import InterfaceError, OperationalError, transaction
from django.db.models import Q
from django.utils import timezone

from console.errors import RefusedError
from console.models import Definition
from runs import signals
from runs.models import Run
from runs.notifications.models import Notification
from runs.notifications.variables import mail_request
from runs.notifications.webhook import WEBHOOK
from runs.report import report

logger = logging.getLogger(__name__)


def notify(run: Run) -> None:
    """Whatever goes wrong here, the run still ends as it would have."""
    facts = {"event": "run.ended", "run": run.pk, "status": run.status, "rows": run.loaded, "seconds": run.seconds}
    transaction.on_commit(lambda: logger.info("Run %s has ended: %s.", run.pk, facts["status"], extra=facts))
    try:
        if notifications := [*_mail(run), *_webhook_calls(run)]:
            with transaction.atomic():
                _store(run, notifications)
    except (OperationalError, InterfaceError):
        raise  # the run's end is lost with the connection, and is done again
    except Exception:
        logger.exception("Could not prepare the notifications of run %s", run.pk)
        run.log("The notifications could not be prepared, because of an unexpected error.", is_error=True)


def _mail(run: Run) -> list[Notification]:
    try:
        request = mail_request(run.variables)
        if not request.covers(run.status):
            return []
        if not request.to:
            raise RefusedError("SEND_TO has no address.")
    except RefusedError as refusal:  # a job has set the variables since the run's start
        run.log(f"No mail is sent. {refusal}", is_error=True)
        return []
    last_line = run.log_lines.values_list("pk", flat=True).last() if request.attach_log else None
    return [
        Notification(destination=f"Mail to {', '.join(request.to)}", recipients=request.to, last_log_line=last_line)
    ]


def _webhook_calls(run: Run) -> list[Notification]:
    # By id, since what ran may have been renamed meanwhile.
    is_watched = Q(uses=None) | Q(uses=run.definition_id)
    is_wanted = Q(body__outcomes__isnull=True) | Q(body__outcomes__contains=[run.status])
    webhooks = Definition.objects.filter(is_watched, is_wanted, kind=WEBHOOK.name).values_list("pk", "name")
    return [Notification(destination=f'Webhook "{name}"', webhook_id=pk) for pk, name in webhooks]


def _store(run: Run, notifications: list[Notification]) -> None:
    now = timezone.now()
    told = {"kind": run.kind, "name": run.title, "started_by": run.started_by} | report(run)
    for notification in notifications:
        notification.run, notification.report, notification.ended_at, notification.due_at = run, told, now, now
    Notification.objects.bulk_create(notifications)
    signals.send(signals.COORDINATOR)
