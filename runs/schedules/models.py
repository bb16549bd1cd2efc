"""What a schedule has done and will do next. What it is told to do is in its definition."""

from typing import Any

import msgspec
from django.db import models
from django.db.models.signals import post_save
from django.dispatch import receiver

from console import definitions
from console.models import Definition
from runs.models import Run
from runs.schedules.spec import SCHEDULE
from runs.schedules.timing import Timing, turns


class Turn(models.Model):
    """A time at which a schedule was due. Without a run, it was skipped."""

    schedule = models.ForeignKey(Definition, models.CASCADE, related_name="turns")
    due_at = models.DateTimeField()
    run = models.ForeignKey(Run, models.CASCADE, null=True, related_name="+")
    note = models.TextField(default="")

    class Meta:
        ordering = ("-due_at",)
        constraints = (models.UniqueConstraint(fields=("schedule", "due_at"), name="each_turn_once"),)

    def __str__(self) -> str:
        return f"Turn of {self.due_at}"


class Alarm(models.Model):
    """A schedule's next turn. Whoever takes that turn holds this row's lock."""

    schedule = models.OneToOneField(Definition, models.CASCADE, primary_key=True, related_name="alarm")
    timing = models.JSONField(null=True)  # what it was set by; None while the schedule is paused or broken
    next_at = models.DateTimeField(null=True, db_index=True)
    waits_for = models.ForeignKey(Run, models.SET_NULL, null=True, related_name="+")  # holds a missed turn back
    last_turn = models.ForeignKey(Turn, models.SET_NULL, null=True, related_name="+")

    def __str__(self) -> str:
        return f"Next turn at {self.next_at}"


@receiver(post_save, sender=Definition)
def set_alarm(instance: Definition, **_: Any) -> None:
    """A new timing counts from the moment of saving, so it has no missed turns. Other edits leave the alarm be."""
    if instance.kind != SCHEDULE.name:
        return
    schedule = definitions.read(SCHEDULE, instance)
    alarm = Alarm.objects.filter(schedule=instance).first() or Alarm(schedule=instance)
    if schedule.paused or schedule.when != msgspec.convert(alarm.timing, Timing | None):
        since = max(instance.updated_at, alarm.last_turn.due_at) if alarm.last_turn else instance.updated_at
        alarm.next_at = None if schedule.paused else next(turns(schedule.when, since), None)
        alarm.timing, alarm.waits_for = None if schedule.paused else msgspec.to_builtins(schedule.when), None
        alarm.save()
