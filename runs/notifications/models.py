import uuid

from django.contrib.postgres.fields import ArrayField
from django.db import models

from console.statuses import Status
from runs.models import Run


class Notification(models.Model):
    """A mail or a call of a webhook, in the outbox."""

    run = models.ForeignKey(Run, models.CASCADE, related_name="notifications")
    key = models.UUIDField(default=uuid.uuid4)  # the same in every attempt, so that a receiver can drop a repeat
    destination = models.TextField()  # in words
    # Not a foreign key: deleting the webhook must never stand in the way of the transaction that ends a run.
    webhook_id = models.BigIntegerField(null=True)
    recipients = ArrayField(models.TextField(), default=list)  # of a mail: those who do not have it yet
    last_log_line = models.BigIntegerField(null=True)  # of the log to attach
    report = models.JSONField()  # the run as it ended, since a retry may change it; emptied once it is sent
    ended_at = models.DateTimeField()
    status = models.CharField(max_length=12, choices=Status, default=Status.WAITING)
    problem = models.TextField(default="")
    attempts = models.PositiveIntegerField(default=0)
    due_at = models.DateTimeField(null=True)  # None once it is delivered or given up

    class Meta:
        ordering = ("id",)
        indexes = (models.Index(fields=("due_at",), condition=models.Q(due_at__isnull=False), name="outbox"),)

    def __str__(self) -> str:
        return self.destination
