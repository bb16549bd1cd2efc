"""Start, cancel and retry: all that an administrator can ask of a run."""

from collections.abc import Mapping, Sequence

from django.db import transaction
from django.db.models import Q

from console import definitions
from console.errors import RefusedError
from console.models import Definition
from console.statuses import ACTIVE, PUBLISHED, RETRYABLE, Status
from runs import outcomes
from runs.models import ChildLoad, Load, Run
from runs.notifications.outbox import notify
from runs.notifications.variables import check_mail
from runs.partly_published import NOTHING, with_published
from runs.resuming import Resumption
from runs.retention import refuse_retry_past_retention
from runs.runnables import CHILD, FOUND, StepPlan, check_startable, circumstances, runnable
from runs.steps import store_steps
from runs.tree import advance


def unfold(
    kind: str, name: str, variables: Mapping[str, str], user: int | None = None
) -> tuple[dict[str, str], StepPlan]:
    """The variables and steps that a run would have."""
    what = runnable(kind)
    resolved = {key: value for key, value in {**what.defaults(name), **variables}.items() if value}
    resolved = circumstances(user) | resolved
    with definitions.with_all_used(what.kind, name):
        root = what.steps(name, resolved)
        check_startable(root.walk())
    check_mail(resolved)
    return resolved, root


def start(kind: str, name: str, variables: Mapping[str, str], by: str, user: int | None = None) -> Run:
    memory: definitions.Memory = {}
    with transaction.atomic(), definitions.remembering(memory):
        resolved, root = unfold(kind, name, variables, user)
        definition = definitions.find(runnable(kind).kind, name)
        run = Run(definition_id=definition.pk, kind=kind, name=name, variables=resolved, started_by=by)
        return start_steps(run, root, memory)


def start_steps(run: Run, root: StepPlan, memory: definitions.Memory) -> Run:
    """Call in a transaction."""
    run.name, run.remembered = _named(run, run.name), _needed(root, memory)
    run.only = root.only
    run.save()
    store_steps(run, root, {}, redo=())
    run.log(f"Started by {run.started_by}.")
    for note in dict.fromkeys(note for step in root.walk() for note in step.notes):
        run.log(note)
    advance(run)
    return run


def record_failure(definition: Definition, variables: Mapping[str, str], by: str, problem: str) -> Run:
    """A run without steps, for a problem that no one is there to read. It is listed, notified and can be retried."""
    run = Run.objects.create(
        definition=definition, kind=definition.kind, name=definition.name, variables=variables, started_by=by
    )
    run.move_to(Status.RUNNING)
    run.log(f"Started by {by}.")
    run.log(problem, is_error=True)
    run.move_to(Status.FAILED, problem)
    notify(run)
    return run


def start_errand(kind: str, name: str, steps: Sequence[StepPlan], by: str) -> Run:
    """A run that no definition stands behind, such as an undo."""
    with transaction.atomic():
        run = Run(kind=kind, name=name[:200], started_by=by)
        return start_steps(run, StepPlan(kind, run.name, steps=tuple(steps)), {})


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
                load.step.move_to(Status.CANCELLED, with_published(load, f"Cancelled. {NOTHING}"))
        advance(run)


def retry(run_id: int, by: str, child: ChildLoad | None = None) -> None:
    """Redoes every unfinished load, or one child, under the run's variables and the present definitions."""
    with Run.locked(run_id) as run:
        if not run.can_retry:
            raise RefusedError(f"Only a failed or cancelled run can be retried, and run {run.pk} is {run.status}.")
        if not run.definition:
            raise RefusedError(f'The {run.kind} "{run.name}" has no definition to retry. It may have been deleted.')
        if child and not child.can_retry:
            raise RefusedError(f"{child.name} is {child.status}, so there is nothing to retry.")
        refuse_retry_past_retention(run)
        memory: definitions.Memory = {}
        with definitions.remembering(memory):
            root = runnable(run.kind).steps(run.definition.name, run.variables)
        run.steps.exclude(deadline=None).update(deadline=None)
        known = {step.key: step for step in run.steps.select_related("load")}
        redo = {
            key
            for key, step in known.items()
            if step.status == Status.SKIPPED or (step.can_retry and (not child or child.load.step_id == step.pk))
        }
        redo |= {key.partition(FOUND)[0] for key in redo if known[key].can_retry}
        redo |= {step.key for step in root.walk() if step.redone_with in redo and step.key in known}
        check_startable(step for step in root.walk() if step.key in redo or step.key not in known)
        resumption = Resumption(root, known, redo)
        resumption.refuse_wrong_order()
        store_steps(run, root, known, redo | resumption.repeated())
        resumption.refuse_repeating(run)
        resumption.warn(run)
        if child:
            others = child.load.children.filter(status__in=RETRYABLE).exclude(pk=child.pk)
            Load.objects.filter(pk=child.load_id).update(left_out=list(others.values_list("name", flat=True)))
        ChildLoad.objects.filter(load__step__run=run, load__step__status=Status.WAITING).exclude(
            Q(status=Status.STAGED) | Q(status__in=PUBLISHED, load__partial__isnull=False)
        ).update(status=Status.WAITING, message="", finished_at=None)
        run.cancelling, run.name, run.remembered = False, _named(run, run.definition.name), _needed(root, memory)
        run.save(update_fields=["cancelling", "name", "remembered"])
        run.log(f"{child.name if child else 'Everything unfinished'} retried by {by}.")
        advance(run)


def _named(run: Run, name: str) -> str:
    return str(run.variables.get(CHILD, name))[:200]


def _needed(root: StepPlan, memory: definitions.Memory) -> definitions.Memory:
    return memory if any(step.action and step.action.sets_variables for step in root.walk()) else {}
