"""A run as scripts see it."""

from collections.abc import Callable
from typing import Any

import msgspec
from django.db.models import Sum

from console.models import Definition
from console.statuses import PUBLISHED, Status
from engine.outcome import FileCounts, all_files
from runs.models import ChildLoad, Load, Run, loaded_rows
from runs.runnables import FOUND, runnable

_COUNTS = ("read", "loaded", "rejected", "ignored")
# Each counts the files that a job has found at its turn, of which some may have no step.
FOUND_FILES: list[Callable[[Run], FileCounts]] = []


def report(run: Run) -> dict[str, Any]:
    children = ChildLoad.objects.filter(load__step__run=run).order_by("load__step__position", "position")
    found = children.values_list("name", "message", "status", "read", "rejected", "ignored")
    listed: list[dict[str, Any]] = [
        {
            "name": name,
            "status": status,
            "message": message,
            "rows": dict(zip(_COUNTS, (read, loaded_rows(status, read, *others), *others), strict=True)),
        }
        for name, message, status, read, *others in found
    ]
    rows = {count: sum(child["rows"][count] for child in listed) for count in _COUNTS}
    untaken = Load.objects.filter(step__run=run).aggregate(rows=Sum("untaken", default=0))["rows"]
    files = file_counts(run)
    return {
        "id": run.pk,
        "status": run.status,
        "message": present_message(run),
        "seconds": round(run.seconds or 0, 3),
        "rows": {**rows, "read": rows["read"] + untaken, "ignored": rows["ignored"] + untaken},
        "files": {fate: getattr(files, fate) for fate in ("loaded", "rejected", "skipped")},
        "children": listed,
    }


def present_message(run: Run) -> str:
    """While it is under way, that of its first job that has one, such as what that waits for."""
    if run.message or not run.is_active:
        return run.message
    jobs = run.steps.filter(status=Status.RUNNING, load__isnull=False).exclude(message="")
    return jobs.values_list("message", flat=True).first() or ""


def state_of(definition: Definition) -> dict[str, Any]:
    state = {"name": definition.name, "last_run": definition.runs.values("id", "status").first()}
    return msgspec.json.decode(
        msgspec.json.encode(state | dict(runnable(definition.kind).state(definition.name))), type=dict
    )


def file_counts(run: Run) -> FileCounts:
    """A load that has not said what became of its files counts as one."""
    loads = Load.objects.filter(step__run=run, sealed_plan__source__type="file").exclude(step__key__contains=FOUND)
    found = [
        msgspec.convert(files, FileCounts)
        if files
        else FileCounts(status in PUBLISHED, status == Status.FAILED, status == Status.SKIPPED)
        for status, files in loads.values_list("step__status", "outcome__files")
    ] + [count(run) for count in FOUND_FILES]
    return all_files(found)
