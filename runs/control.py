"""Start, cancel and retry: all that an administrator can ask of a run."""

from collections.abc import Collection, Mapping

from django.db import transaction
from django.db.models import F

from console import definitions
from console.errors import RefusedError
from console.statuses import ACTIVE, RETRYABLE, Status
from engine.errors import LoadError, TransientError
from engine.plan import LoadPlan
from engine.postgres.fence import Claim
from engine.postgres.settling import settle
from runs import outcomes
from runs.models import ChildLoad, Load, Run, Step
from runs.runnables import StepPlan, runnable
from runs.sealed_plans import freeze
from runs.tree import advance


def unfold(kind: str, name: str, variables: Mapping[str, str]) -> tuple[dict[str, str], StepPlan]:
    """The variables and steps that a run would have."""
    what = runnable(kind)
    resolved = {key: value for key, value in {**what.defaults(name), **variables}.items() if value}
    return resolved, what.steps(name, resolved)


def start(kind: str, name: str, variables: Mapping[str, str], by: str) -> Run:
    with transaction.atomic():
        resolved, root = unfold(kind, name, variables)
        definition = definitions.find(runnable(kind).kind, name)
        run = Run.objects.create(definition=definition, kind=kind, name=name, variables=resolved, started_by=by)
        _store_steps(run, root, {}, redo=())
        run.log(f"Started by {by}.")
        advance(run)
    return run


def cancel(run_id: int, by: str) -> None:
    with Run.locked(run_id) as run:
        if not run.is_active:
            raise RefusedError(f"Run {run.pk} has already ended: its status is {run.status}.")
        run.cancelling = True
        run.save(update_fields=["cancelling"])
        run.log(f"Cancelled by {by}.")
        for load in Load.objects.filter(step__run=run, step__status__in=ACTIVE).select_related("step"):
            outcomes.shut_out(load, "Cancelled.")
            if load.may_have_published:
                load.step.move_to(Status.RUNNING, "Cancelling. Asking the target whether it has already committed.")
            else:
                load.step.move_to(Status.CANCELLED, "Cancelled. Nothing was published.")
        advance(run)


def retry(run_id: int, by: str, child: ChildLoad | None = None) -> None:
    """Redoes every unfinished load, or one child, under the run's variables and the present definitions."""
    with Run.locked(run_id) as run:
        if not run.can_retry:
            raise RefusedError(f"Only a failed or cancelled run can be retried, and run {run.pk} is {run.status}.")
        if not run.definition:
            raise RefusedError(f'The {run.kind} "{run.name}" has been deleted.')
        if child and not child.can_retry:
            raise RefusedError(f"{child.name} is {child.status}, so there is nothing to retry.")
        root = runnable(run.kind).steps(run.definition.name, run.variables)
        known = {step.key: step for step in run.steps.select_related("load")}
        redo = {
            key
            for key, step in known.items()
            if step.status == Status.SKIPPED or (step.can_retry and (not child or child.load.step_id == step.pk))
        }
        _store_steps(run, root, known, redo)
        if child:
            others = child.load.children.filter(status__in=RETRYABLE).exclude(pk=child.pk)
            Load.objects.filter(pk=child.load_id).update(left_out=list(others.values_list("name", flat=True)))
        ChildLoad.objects.filter(load__step__run=run, load__step__status=Status.WAITING).exclude(
            status=Status.STAGED
        ).update(status=Status.WAITING, message="", finished_at=None)
        run.cancelling = False
        run.save(update_fields=["cancelling"])
        run.log(f"{child.name if child else 'Everything unfinished'} retried by {by}.")
        advance(run)


def _store_steps(run: Run, root: StepPlan, known: dict[str, Step], redo: Collection[str]) -> None:
    """Makes the stored tree match the plan. A load that has been published stays as it is."""
    parents: dict[str, Step] = {}
    position = 0
    for position, planned in enumerate(root.walk()):
        step = known.pop(planned.key, None) or Step(run=run, key=planned.key)
        is_due = not step.pk or planned.key in redo
        step.parent, step.position, step.parallel = parents.get(planned.key), position, planned.parallel
        if is_due:
            step.title, step.status, step.message, step.finished_at = planned.title, Status.WAITING, "", None
        step.save()
        parents.update((part.key, step) for part in planned.steps)
        if planned.load and is_due:
            _store_load(run, step, planned.load)
    _retire(list(known.values()), position + 1)


def _store_load(run: Run, step: Step, plan: LoadPlan) -> None:
    target = f"{plan.target.database.place}/{plan.target.table.removeprefix('public.')}"
    load = step.load if hasattr(step, "load") else Load(step=step)
    if load.pk:
        _refuse_overwriting(run, plan, target)
        if load.target != target:
            _leave_target(load)
    load.sealed_plan, load.integration, load.target = freeze(plan), plan.name, target
    load.restarts, load.left_out, load.settle_at = 0, [], None
    load.save()


def _refuse_overwriting(run: Run, plan: LoadPlan, target: str) -> None:
    newer = Load.objects.filter(target=target, published_at__isnull=False, step__run__gt=run.pk)
    if plan.mode not in ("merge", "replace"):
        newer = newer.filter(integration=plan.name)  # adding overwrites nothing, but would add the same rows again
    if other := newer.values_list("step__run", flat=True).first():
        raise RefusedError(
            f"Run {other} is newer and has published to {plan.target.table}, so a retry of {plan.name} could "
            "overwrite or repeat its rows. Start a new run instead."
        )


def _leave_target(load: Load) -> None:
    """The fence and the staged rows are in the old target, where the retry will not look."""
    if load.settle_at or load.may_have_published:
        claim = Claim(load.key, load.epoch)
        try:
            outcome, _ = settle(load.plan, claim, keep_for_retry=False)
        except (LoadError, TransientError) as error:
            if not load.may_have_published:
                return
            raise RefusedError(f"The earlier target must first say whether it committed the load. {error}") from None
        if outcome:
            raise RefusedError("The earlier target did commit the load. The run will show that in a moment.")


def _retire(steps: list[Step], position: int) -> None:
    """Steps whose cards are gone stay in the run as history, after the others."""
    for step in steps:
        if hasattr(step, "load") and step.status != Status.SUCCEEDED:
            step.move_to(Status.SKIPPED, "Skipped, because its card has been removed.")
    gone = Step.objects.filter(pk__in=[step.pk for step in steps])
    gone.update(position=F("position") + position)
    gone.filter(load=None, steps=None).delete()
