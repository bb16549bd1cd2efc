"""What the models of a run share."""

from datetime import timedelta
from typing import TypeVar

from django.core.exceptions import ObjectDoesNotExist
from django.db import models
from django.utils import timezone

from console.statuses import ACTIVE, RETRYABLE, Status

M = TypeVar("M", bound=models.Model)


def stored(model: type[M], condition: str, *values: object) -> M:
    """One row, without the ORM's query building, which would be most of a small load's time."""
    rows = model._default_manager.raw(f"select * from {model._meta.db_table} where {condition}", values)
    if not (found := list(rows)):
        raise ObjectDoesNotExist(f"There is no such {model.__name__}.")
    return found[0]


class Tracked(models.Model):
    """Anything that has a status and takes time."""

    status = models.CharField(max_length=12, choices=Status, default=Status.WAITING)
    message = models.TextField(default="")  # why it waits, what went wrong, or what it did
    started_at = models.DateTimeField(null=True)
    finished_at = models.DateTimeField(null=True)
    idle = models.DurationField(default=timedelta(0))  # between an end and a retry

    class Meta:
        abstract = True

    @property
    def can_retry(self) -> bool:
        return self.status in RETRYABLE

    @property
    def is_active(self) -> bool:
        return self.status in ACTIVE

    @property
    def seconds(self) -> float | None:
        if not self.started_at:
            return None
        return ((self.finished_at or timezone.now()) - self.started_at - self.idle).total_seconds()

    def move_to(self, status: str, message: str = "") -> None:
        if (self.status, self.message) == (status, message):
            return
        self.set_status(status, message)
        self.save(update_fields=("status", "message", "started_at", "finished_at", "idle"))

    def set_status(self, status: str, message: str = "") -> None:
        self.status, self.message = status, message
        if self.is_active and self.started_at and self.finished_at:
            self.idle += timezone.now() - self.finished_at
        if status == Status.RUNNING:
            self.started_at = self.started_at or timezone.now()
        self.finished_at = None if self.is_active else self.finished_at or timezone.now()
