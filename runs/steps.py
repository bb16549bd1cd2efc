"""Stores a plan's steps in a run's tree. Callers hold the run's lock."""

from collections.abc import Collection, Iterator, Mapping
from itertools import count

from django.db.models import F, Q

from console import definitions
from console.errors import RefusedError
from console.statuses import ACTIVE, PUBLISHED, Status
from engine.errors import LoadError, TransientError
from engine.plan import LoadPlan
from engine.postgres.fence import Claim
from engine.postgres.settling import settle
from engine.sources import Database, TableSource
from runs.actions import Action
from runs.models import Load, Run, Step
from runs.partly_published import refuse_unfit_retry
from runs.runnables import FOUND, StepPlan, check_startable, runnable
from runs.sealed_plans import freeze


def store_steps(
    run: Run, root: StepPlan, known: dict[str, Step], redo: Collection[str], under: Step | None = None, first: int = 0
) -> None:
    """Makes the stored tree match the plan. A load that has been published stays as it is."""
    parents: dict[str, Step] = {}
    new_jobs: list[tuple[Step, LoadPlan | Action]] = []
    positions = count(first)
    for planned in root.walk():
        _set_aside_if_reshaped(planned, known)
        step = known.pop(planned.key, None) or Step(run=run, key=planned.key)
        is_due = not step.pk or planned.key in redo
        step.parent, step.position = parents.get(planned.key, under), next(positions)
        step.parallel, step.limit = planned.parallel, planned.limit
        step.on_success, step.on_failure = planned.on_success, planned.on_failure
        step.timeout, step.detached, step.indivisible = planned.timeout, planned.detached, planned.indivisible
        if is_due:
            step.title = planned.title
            step.set_status(Status.WAITING)
        work = planned.load or planned.action
        if work and not step.pk:
            new_jobs.append((step, work))
            continue
        step.save()
        parents.update((part.key, step) for part in planned.steps)
        if work and is_due:
            _load_for(run, step.load, work).save()
        if planned.action and planned.action.finds_steps:
            _keep_found(step, known, positions, is_due)
    Step.objects.bulk_create(step for step, _ in new_jobs)
    Load.objects.bulk_create((_load_for(run, Load(step=step), work) for step, work in new_jobs), 500)
    _retire(list(known.values()), next(positions))


def _keep_found(finder: Step, known: dict[str, Step], positions: Iterator[int], finds_again: bool) -> None:
    """No plan holds the steps that a job has added. When it is redone, it finds their unfinished work anew."""
    for step in [known.pop(key) for key in list(known) if key.startswith(finder.key + FOUND)]:
        if step.position != (position := next(positions)):
            step.position = position
            step.save(update_fields=["position"])
        if finds_again and step.can_retry and hasattr(step, "load"):
            supersede(step.load, "Left to the retry.")


def supersede(load: Load, reason: str) -> None:
    """Other steps take over its work, so it must neither fail the run nor count its rows."""
    load.step.move_to(Status.SKIPPED, f"{reason} Its message was: {load.step.message}")
    if not load.may_have_published:
        load.children.all().delete()


def _set_aside_if_reshaped(planned: StepPlan, known: dict[str, Step]) -> None:
    """A card may have changed between a job and a group of jobs, and one step cannot be both."""
    if (step := known.get(planned.key)) and hasattr(step, "load") == bool(planned.steps):
        step.key = f"{step.key} before {step.pk}"
        step.save(update_fields=["key"])
        known[step.key] = known.pop(planned.key)


def plan_again(run: Run, after: Step, variables: Mapping[str, str]) -> None:
    """Gives the steps that follow the variables that a job has set, under the definitions that the run began with."""
    run.variables |= variables
    run.save(update_fields=["variables"])
    with definitions.remembering(run.remembered):
        root = runnable(run.kind).steps(run.name, run.variables)
    later = run.steps.filter(position__gt=after.position, status=Status.WAITING, load__isnull=False)
    later = later.exclude(load__tasks__status__in=ACTIVE)
    waiting = set(later.values_list("key", flat=True))
    check_startable(step for step in root.walk() if step.key in waiting)
    later.filter(key__in=[step.key for step in root.walk() if step.steps]).delete()  # stand-ins for whole groups
    store_steps(run, root, {step.key: step for step in run.steps.select_related("load")}, waiting)


def databases_of(load: Load) -> tuple[Database | None, Database | None]:
    """Where it may still be reading, and where it may have written."""
    if not load.action:
        plan = load.plan
        return plan.source.database if isinstance(plan.source, TableSource) else None, plan.target.database
    action = load.planned_action
    return (action.source_database, action.database) if load.may_have_published else (action.database, None)


def _load_for(run: Run, load: Load, work: LoadPlan | Action) -> Load:
    refuse_unfit_retry(load, work)
    if isinstance(work, LoadPlan):
        target, action, integration = target_of(work), "", work.name
        if load.epoch:
            _refuse_overwriting(run, work, target)
    else:
        if load.epoch and work.overwrites:
            _refuse_overwriting(run, work.overwrites, target_of(work.overwrites))
        target, action, integration = (
            work.database.place if work.database else "",
            type(work).__name__,
            work.integration,
        )
    if load.epoch and load.target != target:
        _leave_target(load)
    if outcome := load.published:  # a check or an export that is repeated
        run.loaded -= outcome.rows
        run.save(update_fields=["loaded"])
    load.sealed_plan, load.completed_plan, load.outcome, load.published_at = freeze(work), None, None, None
    load.action, load.integration, load.target, load.undone_at = action, integration, target, None
    load.restarts, load.left_out, load.settle_at, load.expires_at, load.file_digest = 0, [], None, None, ""
    return load


def target_of(plan: LoadPlan) -> str:
    return f"{plan.target.database.place}/{plan.target.table.removeprefix('public.')}"


def _refuse_overwriting(run: Run, plan: LoadPlan, target: str) -> None:
    has_published = Q(published_at__isnull=False) | Q(partial__isnull=False)
    newer = Load.objects.filter(has_published, target=target, step__run__gt=run.pk)
    if plan.mode not in ("merge", "replace") and not plan.clears_first:
        newer = newer.filter(integration=plan.name)  # adding overwrites nothing, but would add the same rows again
    if other := newer.values_list("step__run", flat=True).first():
        raise RefusedError(
            f"Run {other} is newer and has published to {plan.target.table}, so a retry of {plan.name} could "
            "overwrite or repeat its rows. Start a new run instead."
        )


def _leave_target(load: Load) -> None:
    """The fence and the staged rows are in the old target, where the retry will not look."""
    if (load.settle_at or load.may_have_published) and (target := databases_of(load)[1]):
        claim = Claim(load.key, load.epoch)
        try:
            outcome, _ = settle(target, claim, keep_for_retry=False)
        except (LoadError, TransientError) as error:
            if not load.may_have_published:
                return
            raise RefusedError(f"The earlier target must first say whether it committed the load. {error}") from None
        if outcome:
            raise RefusedError("The earlier target did commit the load. The run will show that in a moment.")


def _retire(steps: list[Step], position: int) -> None:
    """Steps whose cards are gone stay in the run as history, after the others."""
    for step in steps:
        if hasattr(step, "load") and step.status not in PUBLISHED:
            step.move_to(Status.SKIPPED, "Skipped, because its card has been removed or disabled.")
    if not steps:
        return
    gone = Step.objects.filter(pk__in=[step.pk for step in steps])
    gone.update(position=F("position") + position)
    gone.filter(load=None, steps=None).delete()
