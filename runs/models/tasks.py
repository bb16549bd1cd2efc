"""The tasks and attempts that do a load's work, and the processes that take them."""

from django.contrib.postgres.fields import ArrayField
from django.db import models
from django.db.models.functions import Now

from console.statuses import ACTIVE, Status
from runs.models.loads import Load
from runs.models.tracked import Tracked


class Task(models.Model):
    """One RQ job. The queue may lose or repeat it; this row says whether it is still to do."""

    class Kind(models.TextChoices):
        PLAN = "plan"  # goes on to copy and publish where one job is enough
        BUNDLE = "bundle"
        PUBLISH = "publish"

    load = models.ForeignKey(Load, models.CASCADE, related_name="tasks")
    kind = models.CharField(max_length=12, choices=Kind)
    epoch = models.PositiveIntegerField()
    children = ArrayField(models.BigIntegerField(), default=list)  # ids of the child loads that it carries
    status = models.CharField(max_length=12, choices=Status, default=Status.WAITING)
    attempt = models.PositiveIntegerField(default=0)
    due_at = models.DateTimeField(null=True)  # None while it waits its turn in a Serial split
    queued_at = models.DateTimeField(null=True)
    lease_until = models.DateTimeField(null=True)
    rows_done = models.BigIntegerField(default=0)
    rows_expected = models.BigIntegerField(default=0)  # for a file, estimated from the share that has been read

    class Meta:
        ordering = ("id",)
        indexes = (models.Index(fields=("status",), condition=models.Q(status__in=ACTIVE), name="open_tasks"),)

    def __str__(self) -> str:
        return f"{self.get_kind_display()} {self.pk}"


class Attempt(Tracked):
    task = models.ForeignKey(Task, models.CASCADE, related_name="attempts")
    number = models.PositiveIntegerField()
    worker = models.TextField()

    class Meta:
        ordering = ("id",)

    def __str__(self) -> str:
        return f"Attempt {self.number}"


class Process(models.Model):
    """A worker or coordinator, as its heartbeat last described it. `runs.health` says which are alive."""

    class Role(models.TextChoices):
        WORKER = "worker"
        COORDINATOR = "coordinator"

    role = models.CharField(max_length=12, choices=Role)
    host = models.TextField()
    pid = models.PositiveIntegerField()
    started_at = models.DateTimeField(db_default=Now())
    seen_at = models.DateTimeField(db_default=Now())
    task = models.ForeignKey(Task, models.SET_NULL, null=True, related_name="+")

    class Meta:
        ordering = ("host", "pid")

    def __str__(self) -> str:
        return f"{self.host}:{self.pid}"
