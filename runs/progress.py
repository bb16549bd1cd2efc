"""How far a run has come."""

from dataclasses import dataclass

from django.db.models import F, Min, QuerySet, Sum
from django.utils import timezone

from console.statuses import ACTIVE
from runs.models import Load, Run, Task


@dataclass(frozen=True)
class Progress:
    """Loads whose turn has not come have not been counted, so they are not included."""

    rows_done: int
    rows_expected: int
    rows_per_second: float | None
    seconds_left: float | None  # of reading; None when unknown


def current_tasks() -> QuerySet[Task]:
    """Those of each unfinished load's latest plan."""
    return Task.objects.filter(load__step__status__in=ACTIVE, epoch=F("load__epoch"))


def progress(run: Run) -> Progress:
    if not run.is_active:
        return Progress(run.loaded, run.loaded, run.loaded / run.seconds if run.loaded and run.seconds else None, None)
    tasks = current_tasks().filter(load__step__run=run)
    sums = tasks.aggregate(done=Sum("rows_done", default=0), expected=Sum("rows_expected", default=0))
    done, expected = sums["done"], max(sums["expected"], sums["done"])
    began = tasks.filter(attempts__number=F("attempt")).aggregate(at=Min("attempts__started_at"))["at"]
    seconds = (timezone.now() - began).total_seconds() if began else 0
    rate = done / seconds if done and seconds > 0 else None
    left = (expected - done) / rate if rate and expected > done else None
    loaded = run.loaded and run.loaded - _published_ahead(run)
    return Progress(loaded + done, loaded + expected, rate, left)


def _published_ahead(run: Run) -> int:
    """Rows of loads that are still under way, whose tasks count them too."""
    loads = Load.objects.filter(step__run=run, step__status__in=ACTIVE, partial__isnull=False)
    return sum(loads.values_list("partial__rows", flat=True))
