"""A job whose children each end by themselves, as an object's DTPs do. Callers hold the run's lock."""

from collections.abc import Sequence

import msgspec
from django.utils import timezone

from console.statuses import ACTIVE, Status, derived
from engine.outcome import ChildOutcome
from engine.splitting import Child
from engine.tally import Tally
from runs.children import mark_running, replace_children
from runs.models import ChildLoad, Load

_SHOWN = ("status", "message", "planned", "read", "rejected", "ignored", "totals", "started_at", "finished_at")


def expect(load: Load, names: Sequence[str]) -> None:
    if not load.partial:
        replace_children(load, [Child(name, (), Tally()) for name in names])
    mark_running(load.children.exclude(name__in=load.left_out))


def show(load: Load, children: Sequence[ChildOutcome]) -> Status:
    """Returns the status that they give their job."""
    if list(load.children.values_list("name", flat=True)) != [child.name for child in children]:
        replace_children(load, [Child(child.name, (), child.tally) for child in children])
    rows, now = list(load.children.all()), timezone.now()
    for row, child in zip(rows, children, strict=True):
        tally = child.tally
        row.started_at = row.started_at or now
        row.finished_at = now if row.status in ACTIVE else row.finished_at or now
        row.status, row.message, row.totals = child.status, child.message, msgspec.to_builtins(tally.totals)
        row.planned, row.read, row.rejected, row.ignored = tally.read, tally.read, tally.rejected, tally.ignored
    ChildLoad.objects.bulk_create(rows, 1000, update_conflicts=True, unique_fields=["id"], update_fields=_SHOWN)
    return derived(child.status for child in children)
