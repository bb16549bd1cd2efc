"""The files that open batches have taken, and what their watchers remember."""

from collections.abc import Sequence
from pathlib import Path

from django.conf import settings
from django.contrib.postgres.fields import ArrayField
from django.contrib.postgres.indexes import GinIndex
from django.db import models


class OpenFile(models.Model):
    """A file that has left its folder. The row is written before each move, so that no crash can lose the file."""

    class State(models.TextChoices):
        WAITING = "waiting"  # for the next run, or for the fixing of an earlier file
        LOADING = "loading"  # its load decides what becomes of it
        LOADED = "loaded"
        REJECTED = "rejected"
        DISCARDED = "discarded"  # by an administrator, or for a file that took its place

    class Effect(models.TextChoices):
        """On what earlier files have put into its point of view."""

        ADDS = "adds"
        SUBTRACTS = "subtracts"
        RESETS = "resets"  # nothing of them is left

    folder = models.TextField()  # that it was dropped in, in lower case
    name = models.TextField()
    path = models.TextField(default="")  # in the inbox
    moving_from = models.TextField(default="")  # until it is known to be at its path
    arrived_at = models.DateTimeField()
    taken_at = models.DateTimeField()  # files that were taken together go by their names
    requeued_at = models.DateTimeField(null=True)  # until a run has looked at it again
    digest = models.TextField(default="")
    state = models.CharField(max_length=12, choices=State, default=State.WAITING)
    reason = models.TextField(default="")
    is_repeat = models.BooleanField(default=False)  # rejected only because its content has been added before
    confirmed_by = models.TextField(default="")  # who said to add it again

    # Of the last run that looked at it:
    run = models.ForeignKey("runs.Run", models.PROTECT, related_name="open_files")
    batch = models.CharField(max_length=200)
    intake = models.UUIDField(db_index=True)  # the key of the job that took it
    load = models.ForeignKey("runs.Load", models.PROTECT, null=True, related_name="open_files")

    # As its name was read:
    integration = models.CharField(max_length=200, default="")
    point_of_view = models.TextField(default="")  # in words
    povs = ArrayField(models.TextField(), default=list)  # a key for each period, which survives renamings
    slot = models.TextField(default="")  # its ID and those keys
    cells = ArrayField(models.TextField(), default=list)  # files with none in common change different rows
    target = models.TextField(default="")
    effect = models.CharField(max_length=12, choices=Effect, default="")

    class Meta:
        indexes = (
            models.Index(fields=("folder", "state"), name="open_files_by_state"),
            models.Index(fields=("folder", "arrived_at"), name="open_files_by_arrival"),
            models.Index(fields=("digest",), name="open_files_by_content"),
            GinIndex(fields=("povs",), name="open_files_by_pov"),
            models.Index(
                fields=("folder",),
                condition=models.Q(state="loading") | ~models.Q(moving_from=""),
                name="open_files_to_put_away",
            ),
        )

    def __str__(self) -> str:
        return self.name

    @property
    def location(self) -> Path:
        return settings.INBOX / self.path

    @property
    def named_reason(self) -> str:
        return self.reason if self.reason.startswith(self.name) else f'"{self.name}": {self.reason}'

    def become(self, state: State, reason: str = "") -> None:
        self.state, self.reason, self.is_repeat = state, reason, False

    def give_way_to(self, name: str) -> None:
        self.become(self.State.DISCARDED, f'A later file, "{name}", has taken its place.')

    @staticmethod
    def save_all(files: Sequence["OpenFile"]) -> None:
        fields = [field.name for field in OpenFile._meta.concrete_fields if not field.primary_key]
        OpenFile.objects.bulk_create(files, 1000, update_conflicts=True, unique_fields=["id"], update_fields=fields)


class Watch(models.Model):
    batch = models.OneToOneField("console.Definition", models.CASCADE, primary_key=True, related_name="+")
    seen = models.TextField(default="")  # a digest of the files for which it last started a run

    def __str__(self) -> str:
        return f"Watch of batch {self.batch_id}"


class Deadline(models.Model):
    """Of one expected file."""

    batch = models.ForeignKey("console.Definition", models.CASCADE, related_name="+")
    expected = models.TextField()  # as JSON, so that an edited one starts afresh
    since = models.DateTimeField()  # a file that has arrived after this meets the next deadline
    next_at = models.DateTimeField(null=True)
    missed_at = models.DateTimeField(null=True)  # the last deadline, if it was missed

    class Meta:
        constraints = (models.UniqueConstraint(fields=("batch", "expected"), name="one_deadline_for_each_expected"),)

    def __str__(self) -> str:
        return f"Deadline {self.pk}"
