"""A run, its tree of steps, and its log."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING

from django.db import models, transaction
from django.urls import reverse
from django.utils import timezone

from runs.models.tracked import Tracked, stored
from runs.runnables import CONTINUE, HIDDEN, STOP

if TYPE_CHECKING:
    from runs.models.loads import Load
    from runs.models.tasks import Task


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

    @property
    def shown_variables(self) -> dict[str, str]:
        return {name: value for name, value in self.variables.items() if not name.startswith(HIDDEN)}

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


class LogLine(models.Model):
    run = models.ForeignKey(Run, models.CASCADE, related_name="log_lines")
    load = models.ForeignKey("runs.Load", models.CASCADE, null=True, related_name="log_lines")
    task = models.ForeignKey("runs.Task", models.CASCADE, null=True, related_name="log_lines")
    at = models.DateTimeField(default=timezone.now)
    text = models.TextField()
    is_error = models.BooleanField(default=False)

    class Meta:
        ordering = ("id",)

    def __str__(self) -> str:
        return self.text
