"""The run tree: run, step, load, child load; and the tasks and attempts that do a load's work."""

import uuid
from collections.abc import Iterator
from contextlib import contextmanager
from datetime import timedelta
from typing import TypeVar

import msgspec
from django.contrib.postgres.fields import ArrayField
from django.core.exceptions import ObjectDoesNotExist
from django.db import models, transaction
from django.db.models.fields.json import KeyTransform
from django.db.models.functions import Now
from django.urls import reverse
from django.utils import timezone

from console.statuses import ACTIVE, PUBLISHED, RETRYABLE, Status
from engine.outcome import Outcome
from engine.plan import LoadPlan
from engine.tally import Tally
from runs.actions import ACTIONS, Action
from runs.runnables import CONTINUE, STOP
from runs.sealed_plans import thaw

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


class Run(Tracked):
    """Its row is the lock for its whole tree."""

    definition = models.ForeignKey("console.Definition", models.SET_NULL, null=True, related_name="runs")
    kind = models.CharField(max_length=40)
    name = models.CharField(max_length=200)
    only = models.TextField(default="")  # the stage or job that it ran alone, in words
    variables = models.JSONField(default=dict)
    remembered = models.JSONField(default=dict)  # the definitions, if a job will set variables for later ones
    started_by = models.CharField(max_length=200)
    cancelling = models.BooleanField(default=False)
    deadline = models.DateTimeField(null=True)  # the earliest of its steps'
    loaded = models.BigIntegerField(default=0)  # rows published so far, kept here for lists

    class Meta:
        ordering = ("-id",)
        indexes = (
            models.Index(fields=("status", "-id")),
            models.Index(fields=("definition", "-id")),
            models.Index(fields=("definition", "status", "-id"), name="latest_run_of_each_status"),
            models.Index(fields=("deadline",), condition=models.Q(deadline__isnull=False), name="runs_with_deadlines"),
        )

    def __str__(self) -> str:
        return f"Run {self.pk}"

    def get_absolute_url(self) -> str:
        return reverse("runs:detail", args=[self.pk])

    @property
    def title(self) -> str:
        return f"{self.name}, only the {self.only}" if self.only else self.name

    @classmethod
    @contextmanager
    def locked(cls, pk: int) -> Iterator["Run"]:
        with transaction.atomic():
            yield stored(Run, "id = %s for no key update", pk)

    def log(self, text: str, load: "Load | None" = None, task: "Task | None" = None, is_error: bool = False) -> None:
        LogLine.objects.create(run=self, load=load, task=task, text=text, is_error=is_error)


class Step(Tracked):
    """A pipeline, a stage or a job in a run. A step has either steps or a load."""

    run = models.ForeignKey(Run, models.CASCADE, related_name="steps")
    parent = models.ForeignKey("self", models.CASCADE, null=True, related_name="steps")
    key = models.TextField()
    title = models.TextField()
    position = models.PositiveIntegerField()  # in the whole tree, depth first
    parallel = models.BooleanField(default=False)
    limit = models.PositiveIntegerField(null=True)
    on_success = models.TextField(default=CONTINUE)
    on_failure = models.TextField(default=STOP)
    timeout = models.PositiveIntegerField(null=True)  # seconds
    deadline = models.DateTimeField(null=True)  # set when its turn comes
    detached = models.BooleanField(default=False)
    indivisible = models.BooleanField(default=False)

    class Meta:
        ordering = ("position",)
        indexes = (models.Index(fields=("parent", "position"), name="steps_in_turn"),)

    def __str__(self) -> str:
        return self.title

    @property
    def timeout_in_words(self) -> str:
        minutes, seconds = divmod(self.timeout or 0, 60)
        return f'"{self.title}" ({f"{self.timeout} s" if seconds else f"{minutes} min"})'


class Load(models.Model):
    """The work of one step: a load, or an action such as a check."""

    step = models.OneToOneField(Step, models.CASCADE, related_name="load")
    key = models.UUIDField(default=uuid.uuid4, unique=True)  # names its fence, marker and staging in the target
    action = models.CharField(max_length=60, default="")  # the name of its class; empty for a load
    sealed_plan = models.JSONField()  # as frozen when the run started
    completed_plan = models.JSONField(null=True)  # with what was added at its turn, if anything was
    integration = models.CharField(max_length=200)
    target = models.TextField(db_index=True)  # server, database and table
    # Moves on with each plan and each cancel. The target's fence refuses any attempt from an earlier epoch.
    epoch = models.PositiveIntegerField(default=0)
    restarts = models.PositiveIntegerField(default=0)
    left_out = ArrayField(models.TextField(), default=list)  # unfinished children that the last retry did not ask for
    fields = models.JSONField(default=list)  # engine.layout.Field values, as planning settled them
    notices = models.JSONField(default=list)  # sentences that planning adds to its message
    untaken = models.BigIntegerField(default=0)  # rows that no pattern of its split takes, which count as ignored
    file_digest = models.TextField(db_default="", default="")  # of a named file whose rows take the run's period
    offered_snapshot = models.TextField(default="")  # for the coordinator to take over
    snapshot = models.TextField(default="")  # held by the coordinator
    settle_at = models.DateTimeField(null=True)  # when to fence the target and clean up after a failure or cancel
    expires_at = models.DateTimeField(null=True)  # when to delete the rows that it keeps in the target
    may_have_published = models.BooleanField(default=False)  # only the marker in the target knows
    undone_at = models.DateTimeField(null=True)
    published_at = models.DateTimeField(null=True)
    outcome = models.JSONField(null=True)  # an engine.outcome.Outcome
    partial = models.JSONField(null=True)  # likewise, of the children that are published while the load is not

    class Meta:
        ordering = ("step__position",)
        indexes = (
            models.Index(fields=("id",), condition=models.Q(settle_at__isnull=False), name="loads_to_settle"),
            models.Index(fields=("expires_at",), condition=models.Q(expires_at__isnull=False), name="loads_to_expire"),
            models.Index(fields=("id",), condition=~models.Q(offered_snapshot=""), name="loads_with_snapshots"),
            models.Index(KeyTransform("identity", "sealed_plan"), models.F("id").desc(), name="loads_by_integration"),
            models.Index(fields=("action",), condition=~models.Q(action=""), name="loads_by_action"),
        )

    def __str__(self) -> str:
        return self.integration

    @property
    def plan(self) -> LoadPlan:
        return thaw(self.completed_plan or self.sealed_plan, LoadPlan)

    @property
    def planned_action(self) -> Action:
        return thaw(self.sealed_plan, ACTIONS[self.action])

    @property
    def published(self) -> Outcome | None:
        return msgspec.convert(self.outcome, Outcome) if self.outcome else None

    @property
    def published_part(self) -> Outcome | None:
        return msgspec.convert(self.partial, Outcome) if self.partial else None


class ChildListing(models.Model):
    """Says that a load's children are child integrations of their base, and what they need to run alone."""

    load = models.OneToOneField(Load, models.CASCADE, primary_key=True, related_name="listing")
    base = models.ForeignKey("console.Definition", models.CASCADE, related_name="child_listings")
    split = models.JSONField()  # an engine.plan.Split, with its cuts
    variables = models.JSONField()
    made_at = models.DateTimeField()

    def __str__(self) -> str:
        return f"Children of load {self.load_id}"


def loaded_rows(status: str, read: int, rejected: int, ignored: int) -> int:
    """Rows count as loaded only once they are published."""
    return read - rejected - ignored if status in PUBLISHED else 0


class ChildLoad(Tracked):
    load = models.ForeignKey(Load, models.CASCADE, related_name="children")
    position = models.PositiveIntegerField()
    name = models.TextField()
    members = ArrayField(models.TextField(null=True))
    planned = models.BigIntegerField(default=0)
    read = models.BigIntegerField(default=0)
    rejected = models.BigIntegerField(default=0)
    ignored = models.BigIntegerField(default=0)
    totals = models.JSONField(default=dict)  # amount column to its sum in the source, as text

    class Meta:
        ordering = ("position",)

    def __str__(self) -> str:
        return self.name

    @property
    def loaded(self) -> int:
        return loaded_rows(self.status, self.read, self.rejected, self.ignored)

    @property
    def tally(self) -> Tally:
        return msgspec.convert(
            {"read": self.read, "rejected": self.rejected, "ignored": self.ignored, "totals": self.totals}, Tally
        )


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


class LogLine(models.Model):
    run = models.ForeignKey(Run, models.CASCADE, related_name="log_lines")
    load = models.ForeignKey(Load, models.CASCADE, null=True, related_name="log_lines")
    task = models.ForeignKey(Task, models.CASCADE, null=True, related_name="log_lines")
    at = models.DateTimeField(default=timezone.now)
    text = models.TextField()
    is_error = models.BooleanField(default=False)

    class Meta:
        ordering = ("id",)

    def __str__(self) -> str:
        return self.text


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
