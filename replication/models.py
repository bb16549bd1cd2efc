"""The present state of each replication, its recent history, and what it has installed in a source."""

from django.contrib.postgres.fields import ArrayField
from django.db import models

from replication.comparisons.models import Comparison as Comparison


class Phase(models.TextChoices):
    NEW = "new", "Not loaded"
    WAITING = "waiting", "Waiting for its turn"
    LOADING = "loading", "Initial load"
    STAGED = "staged", "Staged"  # a range whose rows wait for the other ranges
    ALIGNING = "aligning", "Bringing in line"
    FOLLOWING = "following", "Replicating"


class Follower(models.Model):
    """A replication that has been started or run. Its row is also the lease that lets one turn work at a time."""

    definition = models.OneToOneField("console.Definition", models.CASCADE, primary_key=True, related_name="follower")
    is_started = models.BooleanField(default=False)
    phase = models.CharField(max_length=12, choices=Phase, default=Phase.NEW)
    problem = models.TextField(default="")
    is_passing = models.BooleanField(default=False)  # the problem may go away by itself
    remedy = models.CharField(max_length=12, default="")  # an engine.replication.faults.Remedy for the problem
    requested = models.CharField(max_length=12, default="")  # a remedy that the next turn is to apply
    added_columns = ArrayField(models.TextField(), default=list)  # in the source, and not adopted
    failures = models.PositiveIntegerField(default=0)  # in a row
    due_at = models.DateTimeField(null=True)  # when to take a turn, even if nothing is logged
    turn = models.BigIntegerField(default=0)  # the target's fence refuses every earlier one
    lease_until = models.DateTimeField(null=True)
    jobs = models.PositiveIntegerField(default=0)  # that the turn takes from its group's maximum
    followed_version = models.DateTimeField(null=True)  # of the definition, at the last turn
    outline = models.TextField(default="")  # a digest of the source's columns and triggers, at the last turn
    applied_at = models.DateTimeField(null=True)
    measured_at = models.DateTimeField(null=True)

    def __str__(self) -> str:
        return str(self.definition)


class RangeState(models.Model):
    follower = models.ForeignKey(Follower, models.CASCADE, related_name="ranges")
    number = models.PositiveSmallIntegerField()  # from 1
    phase = models.CharField(max_length=12, choices=Phase, default=Phase.NEW)
    loaded = models.BigIntegerField(default=0)  # rows of the latest load, so far
    applied = models.BigIntegerField(default=0)  # changes, ever
    backlog = models.BigIntegerField(default=0)
    lag = models.FloatField(default=0)  # seconds for which the oldest change had waited, when it was measured

    class Meta:
        ordering = ("number",)
        constraints = (models.UniqueConstraint(fields=("follower", "number"), name="one_state_a_range"),)

    def __str__(self) -> str:
        return f"Range {self.number}"


class Sample(models.Model):
    """What a range did in a few seconds. Where there is none, nothing was logged or applied."""

    follower = models.ForeignKey(Follower, models.CASCADE, related_name="samples", db_index=False)
    at = models.DateTimeField(db_index=True)  # when those seconds began
    number = models.PositiveSmallIntegerField()
    applied = models.BigIntegerField()
    backlog = models.BigIntegerField()  # the highest
    lag = models.FloatField()  # the highest

    class Meta:
        ordering = ("at", "number")
        constraints = (models.UniqueConstraint(fields=("follower", "at", "number"), name="one_sample_a_moment"),)

    def __str__(self) -> str:
        return f"Range {self.number} at {self.at}"


class Installation(models.Model):
    """Triggers and a logging table that may be in a source. It outlives its replication, until they are removed."""

    id = models.UUIDField(primary_key=True)  # the plan's `capture`
    follower = models.ForeignKey(Follower, models.SET_NULL, null=True, related_name="installations")
    name = models.CharField(max_length=200)  # of the replication
    connection = models.CharField(max_length=200)
    table = models.TextField()
    sealed_plan = models.JSONField()
    problem = models.TextField(default="")  # why the last try to remove them failed
    failures = models.PositiveIntegerField(default=0)
    due_at = models.DateTimeField(null=True)

    class Meta:
        ordering = ("name",)

    def __str__(self) -> str:
        return f'The triggers on {self.table} in "{self.connection}"'
