"""The work of a step, and its child loads."""

import uuid

import msgspec
from django.contrib.postgres.fields import ArrayField
from django.db import models
from django.db.models.fields.json import KeyTransform

from console.statuses import PUBLISHED
from engine.outcome import Outcome
from engine.plan import LoadPlan
from engine.tally import Tally
from runs.actions import ACTIONS, Action
from runs.models.runs import Step
from runs.models.tracked import Tracked
from runs.sealed_plans import thaw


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
