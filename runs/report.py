"""A run as scripts see it."""

from typing import Any

from django.db.models import Sum

from console.statuses import Status
from runs.models import ChildLoad, Load, Run

_COUNTS = ("read", "loaded", "rejected", "ignored")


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
    file_loads = Load.objects.filter(step__run=run, sealed_plan__source__type="file")
    files = list(file_loads.values_list("step__status", flat=True))
    rows = {count: sum(child["rows"][count] for child in listed) for count in _COUNTS}
    untaken = Load.objects.filter(step__run=run).aggregate(rows=Sum("untaken", default=0))["rows"]
    return {
        "id": run.pk,
        "status": run.status,
        "message": run.message,
        "seconds": round(run.seconds or 0, 3),
        "rows": {**rows, "read": rows["read"] + untaken, "ignored": rows["ignored"] + untaken},
        "files": {
            "loaded": files.count(Status.SUCCEEDED) + files.count(Status.WARNING),
            "rejected": files.count(Status.FAILED),
            "skipped": files.count(Status.SKIPPED),
        },
        "children": listed,
    }
