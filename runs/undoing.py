"""Undo is a run of its own, so that it is queued, shown and made exactly once like any other."""

from collections.abc import Callable, Sequence
from uuid import UUID

from django.db import transaction
from django.db.models import Exists, OuterRef, QuerySet
from django.db.models.functions import Now
from msgspec import structs

from console.errors import EXPLAINED, RefusedError
from console.statuses import PUBLISHED
from engine.kept.undoing import undo
from engine.outcome import Outcome
from engine.plan import LoadPlan
from engine.postgres.fence import Claim, Fence
from engine.postgres.publishing import locked_target
from engine.postgres.session import Session
from engine.sources import Database
from runs import control
from runs.actions import Action, Doing, register
from runs.models import ChildLoad, Load, Run
from runs.runnables import BEFORE_PUBLISHING, StepPlan, completed

# By the name of an action: the steps that take back what such jobs have done.
UNDOING: dict[str, Callable[[Sequence[Load]], list[StepPlan]]] = {}


@register
class Undo(Action, frozen=True, kw_only=True):
    title = "Undo"

    load: UUID
    plan: LoadPlan

    @property
    def database(self) -> Database:
        return self.plan.target.database

    def perform(self, doing: Doing) -> Outcome:
        def take_back(session: Session) -> Outcome:
            target = locked_target(session, self.plan, (), lambda reason: doing.log(reason) if reason else None)
            return undo(Fence(session, Claim(self.load, 0)), completed(self.plan, BEFORE_PUBLISHING), self.load, target)

        outcome = doing.once(take_back)
        Load.objects.filter(key=self.load).update(undone_at=Now())
        return outcome


def undoable(run: Run) -> QuerySet[Load]:
    """Only the target can tell whether each is still the latest in its region."""
    loads = Load.objects.filter(step__run=run, action="", published_at__isnull=False, undone_at=None)
    return loads.filter(sealed_plan__standard__has_key="import_mode").order_by("-published_at")


def undoable_jobs(run: Run) -> QuerySet[Load]:
    jobs = Load.objects.filter(step__run=run, action__in=UNDOING, undone_at=None)
    return jobs.filter(Exists(ChildLoad.objects.filter(load=OuterRef("pk"), status__in=PUBLISHED)))


def steps_undoing_jobs(run: Run) -> list[StepPlan]:
    """Asks their targets what else must go."""
    jobs = list(undoable_jobs(run))
    alike = {action: [job for job in jobs if job.action == action] for action in UNDOING}
    try:
        return [step for action, loads in alike.items() if loads for step in UNDOING[action](loads)]
    except EXPLAINED as problem:
        raise RefusedError(str(problem)) from None


def undo_run(run: Run, by: str) -> Run:
    if run.is_active:
        raise RefusedError(f"Run {run.pk} has not ended yet.")
    steps = steps_undoing_jobs(run)
    steps += (
        StepPlan(str(load.key), f"Undo {load.step.title}", action=Undo(load=load.key, plan=_essentials(load.plan)))
        for load in undoable(run).select_related("step")
    )
    if not steps:
        raise RefusedError(
            f"Run {run.pk} has no load to undo. Only a published load in Standard mode or a request can be, once."
        )
    with transaction.atomic():
        run.log(f"{by} asked to undo this run.")
        return control.start_errand("undo", f"Undo of run {run.pk} ({run.name})", steps, by)


def _essentials(plan: LoadPlan) -> LoadPlan:
    return structs.replace(plan, mappings={}, hierarchies={}, rates=None, calendar=())
