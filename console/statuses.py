"""Every status, declared once with its word, colour and icon."""

from collections.abc import Iterable

from django.db import models


class Status(models.TextChoices):
    WAITING = "waiting"
    RUNNING = "running"
    STAGED = "staged"  # a child whose rows wait for the whole load to publish
    SUCCEEDED = "succeeded"
    WARNING = "warning"  # published, without some rejected rows
    HELD = "held"  # loaded, but invisible to reports until it is released
    FAILED = "failed"
    CANCELLED = "cancelled"
    SKIPPED = "skipped"

    @property
    def colour(self) -> str:
        return _LOOKS[self][0]

    @property
    def icon(self) -> str:
        return _LOOKS[self][1]


_LOOKS = {
    Status.WAITING: ("secondary", "clock"),
    Status.RUNNING: ("blue", "loader-2"),
    Status.STAGED: ("cyan", "stack-2"),
    Status.SUCCEEDED: ("green", "circle-check"),
    Status.WARNING: ("yellow", "alert-triangle"),
    Status.HELD: ("purple", "player-pause"),
    Status.FAILED: ("red", "circle-x"),
    Status.CANCELLED: ("orange", "ban"),
    Status.SKIPPED: ("secondary", "player-skip-forward"),
}

ACTIVE = (Status.WAITING, Status.RUNNING)
PUBLISHED = (Status.SUCCEEDED, Status.WARNING, Status.HELD)
RETRYABLE = (Status.FAILED, Status.CANCELLED)


def derived(statuses: Iterable[str]) -> Status:
    """A parent's status, from those of its parts."""
    present = set(statuses)
    if present == {Status.WAITING}:
        return Status.WAITING
    if present.intersection(ACTIVE):
        return Status.RUNNING
    if present == {Status.SKIPPED}:
        return Status.SKIPPED
    gravest_first = (*RETRYABLE, Status.HELD, Status.WARNING)
    return next((status for status in gravest_first if status in present), Status.SUCCEEDED)
