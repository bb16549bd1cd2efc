"""Writes the mails."""

import uuid
from collections.abc import Sequence
from email import policy
from email.header import Header
from email.message import EmailMessage
from email.utils import format_datetime

from django.template.loader import render_to_string
from django.utils import timezone

from console.statuses import Status
from runs.models import LogLine
from runs.notifications.mail_server import MailServer, console_url
from runs.notifications.models import Notification
from runs.pages.log import as_text

MAX_LOG_BYTES = 5_000_000
LISTED_CHILDREN = 10
_POLICY = policy.SMTP.clone(refold_source="none", cte_type="7bit")


def run_mail(server: MailServer, notification: Notification, link: str | None) -> EmailMessage:
    run = notification.report
    log, is_cut = _log(notification)
    failed = [child for child in run["children"] if child["status"] == Status.FAILED]
    outcome = Status(run["status"]).label
    context = {
        "run": run,
        "outcome": outcome,
        "ended_at": notification.ended_at,
        "failed": failed[:LISTED_CHILDREN],
        "more_failed": len(failed[LISTED_CHILDREN:]),
        "link": link,
        "log_cut_to": MAX_LOG_BYTES if is_cut else None,
    }
    subject = f"{outcome}: {run['kind']} {run['name']}, run {run['id']}"
    text = render_to_string("runs/notifications/mail.txt", context)
    mail = _mail(server, notification.recipients, notification.key, subject, text)
    if notification.last_log_line:
        mail.add_attachment(log, "text", "plain", filename=f"run-{run['id']}.log", params={"charset": "utf-8"})
    return mail


def trial_mail(server: MailServer, recipients: Sequence[str]) -> EmailMessage:
    link = f"\nLinks to runs will start with {start}/\n" if (start := console_url(server)) else ""
    return _mail(server, recipients, uuid.uuid4(), "Test", f"Splitdeck can send mail through this server.\n{link}")


def _mail(server: MailServer, recipients: Sequence[str], key: uuid.UUID, subject: str, text: str) -> EmailMessage:
    mail = EmailMessage(_POLICY)
    mail["From"], mail["To"] = f"Splitdeck <{server.sender}>", ", ".join(recipients)
    # Set in the usual way, a name that looks like an encoded word would be decoded, line breaks and all.
    charset = "us-ascii" if subject.isascii() and "=?" not in subject else "utf-8"
    mail.set_raw("Subject", Header(f"[Splitdeck] {subject}", charset, header_name="Subject").encode())
    mail["Date"] = format_datetime(timezone.now())
    mail["Message-ID"] = f"<{key.hex}@{server.sender.rpartition('@')[2]}>"
    mail["Auto-Submitted"] = "auto-generated"
    mail.set_content(text)
    return mail


def _log(notification: Notification) -> tuple[bytes, bool]:
    """The end of the log, which is where a run says what went wrong, and whether its start is left out."""
    lines = LogLine.objects.filter(run=notification.run_id, pk__lte=notification.last_log_line or 0)
    kept, size = [], 0
    for line in as_text(lines.reverse()):
        kept.append(line.encode())
        if (size := size + len(kept[-1])) > MAX_LOG_BYTES:
            break
    return b"".join(reversed(kept))[-MAX_LOG_BYTES:].decode(errors="ignore").encode(), size > MAX_LOG_BYTES
