"""A run as scripts see it."""

from collections import Counter
from collections.abc import Callable, Mapping
from typing import Any

import msgspec
from django.db.models import Sum

from console.statuses import PUBLISHED, Status
from engine.outcome import FileCounts
from runs.models import ChildLoad, Load, Run
from runs.runnables import FOUND

_COUNTS = ("read", "loaded", "rejected", "ignored")
# Each counts the files that a job has found at its turn, of which some may have no step.
FOUND_FILES: list[Callable[[Run], Mapping[str, int]]] = []


def report(run: Run) -> dict[str, Any]:
    children = ChildLoad.objects.filter(load__step__run=run).order_by("load__step__position", "position")
    listed: list[dict[str, Any]] = [
        {
            "name": child.name,
            "status": child.status,
            "message": child.message,
            "rows": {count: getattr(child, count) for count in _COUNTS},
        }
        for child in children.defer("members", "totals")
    ]
    rows = {count: sum(child["rows"][count] for child in listed) for count in _COUNTS}
    untaken = Load.objects.filter(step__run=run).aggregate(rows=Sum("untaken", default=0))["rows"]
    files = file_counts(run)
    return {
        "id": run.pk,
        "status": run.status,
        "message": run.message,
        "seconds": round(run.seconds or 0, 3),
        "rows": {**rows, "read": rows["read"] + untaken, "ignored": rows["ignored"] + untaken},
        "files": {fate: getattr(files, fate) for fate in ("loaded", "rejected", "skipped")},
        "children": listed,
    }


def file_counts(run: Run) -> FileCounts:
    """A load that has not said what became of its files counts as one."""
    loads = Load.objects.filter(step__run=run, sealed_plan__source__type="file")
    found = [
        msgspec.convert(files, FileCounts)
        if files
        else FileCounts(status in PUBLISHED, status == Status.FAILED, status == Status.SKIPPED)
        for status, files in loads.values_list("step__status", "outcome__files")
    ]
    return FileCounts(
        *(sum(getattr(it, fate) for it in found) for fate in ("loaded", "rejected", "skipped", "waiting"))
    )
