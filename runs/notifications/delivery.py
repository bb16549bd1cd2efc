"""Empties the outbox. A crash between sending and recording sends again, under the same key."""

import logging
from collections.abc import Callable
from datetime import datetime, timedelta
from functools import partial

from django.db import InterfaceError, OperationalError, transaction
from django.db.models import F
from django.urls import reverse
from django.utils import timezone

from console import definitions
from console.models import Definition
from console.statuses import Status
from runs.errands import Errands
from runs.models import LogLine
from runs.notifications import smtp
from runs.notifications.mail_server import WHERE_TO_SET_UP, MailServer, console_url, mail_server
from runs.notifications.mails import run_mail
from runs.notifications.models import Notification
from runs.notifications.network import DeliveryError, UndeliverableError
from runs.notifications.posting import post
from runs.notifications.webhook import WEBHOOK
from runs.pages.wording import duration

BACK_OFF = tuple(timedelta(minutes=minutes) for minutes in (0.25, 1, 5, 15, 60, 180, 360, 720))
LEASE = timedelta(minutes=3)  # longer than an attempt can take

logger = logging.getLogger(__name__)


def deliver_due(errands: Errands, now: datetime) -> None:
    """Each destination has one errand, so one that does not answer delays no other."""
    for webhook in destinations_due(now):
        errands.start(f"webhook {webhook}" if webhook else "mail", partial(deliver_to, webhook, timezone.now))


def destinations_due(now: datetime) -> list[int | None]:
    """The ids of webhooks, and None for the mail server."""
    return list(Notification.objects.filter(due_at__lte=now).order_by().values_list("webhook_id", flat=True).distinct())


def deliver_to(webhook: int | None, clock: Callable[[], datetime]) -> None:
    while notification := Notification.objects.filter(webhook_id=webhook, due_at__lte=clock()).first():
        unclaimed = Notification.objects.filter(pk=notification.pk, due_at=notification.due_at)
        if unclaimed.update(due_at=clock() + LEASE, attempts=F("attempts") + 1):
            notification.attempts += 1
            _record(notification, _attempt(notification), clock())


def _attempt(notification: Notification) -> DeliveryError | None:
    try:
        server = mail_server()
        path = reverse("runs:detail", args=[notification.run_id])
        link = start + path if (start := console_url(server)) else None
        if notification.webhook_id:
            _call_webhook(notification, link)
        else:
            _send_mail(notification, server, link)
    except DeliveryError as error:
        return error
    except (OperationalError, InterfaceError):
        raise  # it is due again when the lease ends
    except Exception:
        logger.exception("Could not deliver notification %s", notification.pk)
        return DeliveryError("There was an unexpected error. The coordinator's log has the details.")
    return None


def _call_webhook(notification: Notification, link: str | None) -> None:
    if not (stored := Definition.objects.filter(pk=notification.webhook_id or 0).first()):
        raise UndeliverableError("The webhook has been deleted.")
    event = {"event": "run.ended", "id": str(notification.key), "at": notification.ended_at.isoformat()}
    post(definitions.read(WEBHOOK, stored), event | {"run": notification.report | {"url": link}})


def _send_mail(notification: Notification, server: MailServer | None, link: str | None) -> None:
    if not server:
        raise DeliveryError(f"There is no mail server. {WHERE_TO_SET_UP}")
    if refusals := smtp.send(server, run_mail(server, notification, link), notification.recipients):
        reached = [address for address in notification.recipients if address not in refusals]
        notification.recipients = list(refusals)
        error = DeliveryError if any(code < 500 for code, _ in refusals.values()) else UndeliverableError
        raise error((f"It was sent to {', '.join(reached)}. " if reached else "") + smtp.refusals_in_words(refusals))


def _record(notification: Notification, error: DeliveryError | None, now: datetime) -> None:
    notification.problem, notification.due_at = str(error or ""), None
    if not error:
        notification.status, outcome = Status.SUCCEEDED, "Sent."
    elif isinstance(error, UndeliverableError) or notification.attempts > len(BACK_OFF):
        notification.status, outcome = Status.FAILED, f"{error} Gave up after attempt {notification.attempts}."
    else:
        delay = BACK_OFF[notification.attempts - 1]
        notification.due_at, outcome = now + delay, f"{error} Trying again in {duration(delay.total_seconds())}."
    if not notification.due_at:
        notification.report = {}
    with transaction.atomic():
        notification.save(update_fields=["status", "problem", "due_at", "recipients", "report"])
        LogLine.objects.create(run_id=notification.run_id, text=f"{notification}: {outcome}", is_error=bool(error))
