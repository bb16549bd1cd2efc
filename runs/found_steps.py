"""Steps that a job adds to its run, because only its turn shows what there is to do. Callers hold the run's lock."""

from django.db.models import F, Max, QuerySet

from runs.models import Run, Step
from runs.runnables import FOUND, StepPlan
from runs.steps import store_steps


def found_by(finder: Step) -> QuerySet[Step]:
    return Step.objects.filter(run=finder.run_id, key__startswith=finder.key + FOUND)


def add_found(run: Run, finder: Step, plan: StepPlan) -> None:
    """It goes after the finder, and after all that the finder has added before."""
    last = found_by(finder).aggregate(last=Max("position", default=finder.position))["last"]
    _insert(run, plan, finder.parent, last + 1)


def add_after(run: Run, job: Step, plan: StepPlan) -> None:
    job.refresh_from_db(fields=["position"])  # steps may have been added since it began
    _insert(run, plan, job.parent, job.position + 1)


def _insert(run: Run, plan: StepPlan, parent: Step | None, position: int) -> None:
    run.steps.filter(position__gte=position).update(position=F("position") + sum(1 for _ in plan.walk()))
    store_steps(run, plan, {}, redo=(), under=parent, first=position)
