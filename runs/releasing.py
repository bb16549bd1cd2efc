"""Release is a run of its own, so that it is queued, shown and made exactly once like any other."""

from collections.abc import Callable, Sequence

from django.db import transaction
from django.db.models import QuerySet

from console.errors import RefusedError
from console.statuses import Status
from runs import control
from runs.models import ChildLoad, Load, Run
from runs.runnables import StepPlan

# By the name of an action: the steps that release what such jobs hold.
RELEASING: dict[str, Callable[[Sequence[Load]], list[StepPlan]]] = {}


def held_children(run: Run) -> QuerySet[ChildLoad]:
    return ChildLoad.objects.filter(load__step__run=run, status=Status.HELD).order_by("load_id", "position")


def release_run(run: Run, by: str) -> Run:
    if run.is_active:
        raise RefusedError(f"Run {run.pk} has not ended yet.")
    held = Load.objects.filter(pk__in=held_children(run).values("load"))
    steps = [step for action, release in RELEASING.items() for step in release(list(held.filter(action=action)))]
    if not steps:
        raise RefusedError(f"Run {run.pk} has no held request to release.")
    with transaction.atomic():
        run.log(f"{by} asked to release this run.")
        return control.start_errand("release", f"Release of run {run.pk} ({run.name})", steps, by)
