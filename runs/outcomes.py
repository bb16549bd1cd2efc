"""What becomes of a load when one of its tasks ends. Callers hold the run's lock."""

from collections.abc import Callable
from datetime import timedelta
from uuid import uuid4

import msgspec
from django.db.models.functions import Now
from django.utils import timezone

from console.statuses import ACTIVE, PUBLISHED, Status
from engine.outcome import Outcome
from runs import separate_children, signals
from runs.children import end_unfinished, mark_published, recount
from runs.models import Load, Run, Task
from runs.partly_published import KEEP_PARTS, NOTHING, with_published
from runs.runnables import FOUND
from runs.tasks import add_task, cancel_tasks, end_attempt, end_task, release
from runs.tree import advance_after, advance_after_late_success

MAX_ATTEMPTS = 8
MAX_RESTARTS = 5
KEEP_REJECTS_DAYS = 30  # the invalid rows of a Quick load, and the account of a load that failed
# Each hears that a job which another has added has ended, and may change the steps after it before they start.
AFTER_FOUND_JOB: list[Callable[[Run, Load], None]] = []
_STATE = (
    "key",
    "epoch",
    "restarts",
    "offered_snapshot",
    "snapshot",
    "settle_at",
    "may_have_published",
    "published_at",
    "outcome",
    "partial",
    "expires_at",
)
OUTCOME_UNKNOWN = (
    "The target may or may not have committed the load. Splitdeck will find out when it answers again, "
    "and a retry cannot load the rows twice."
)


def published(run: Run, load: Load, outcome: Outcome) -> None:
    """Also for a publish that only the marker in the target still knew about. The load has no open task."""
    was_active = load.step.is_active
    message = " ".join([str(outcome), *outcome.warnings, *load.notices])
    recount(load, outcome.tallies)
    of_children = separate_children.show(load, outcome.children) if outcome.children else None
    if rejected := 0 if of_children else mark_published(load):
        message += f" Rows rejected: {rejected:,}."
    load.outcome, load.published_at = msgspec.to_builtins(outcome), timezone.now()
    load.may_have_published, load.settle_at = False, None
    days = KEEP_REJECTS_DAYS if rejected else None
    if standard := load.sealed_plan.get("standard"):
        days = standard["retention_days"]
    load.expires_at = load.published_at + timedelta(days) if days and not load.action else None
    run.loaded += outcome.rows - (load.published_part or Outcome()).rows
    load.partial = None
    if of_children == Status.FAILED:  # the target has its marker under this key, so a retry needs another
        load.key, load.partial, load.outcome, load.published_at = uuid4(), load.outcome, None, None
    _release_snapshot(load)
    run.save(update_fields=["loaded"])
    run.log(message if outcome.summary else f"Published. {message}", load, is_error=bool(load.partial))
    for passed in outcome.passed_checks:
        run.log(f"Check passed: {passed}", load)
    load.step.move_to(of_children or (Status.WARNING if rejected or outcome.warnings else Status.SUCCEEDED), message)
    if was_active:
        _job_ended(run, load)
        advance_after(run, load.step)
    else:
        advance_after_late_success(run, load.step)


def bundle_ended(run: Run, task: Task) -> None:
    """Lets the next bundle go, if one was held back, or ends the staging when this was the last."""
    load = task.load
    own = load.children.filter(pk__in=task.children)
    end_unfinished(own, Status.CANCELLED, "Not tried, because children before it failed.")
    fault = own.filter(status=Status.FAILED).first()
    end_task(task, Status.FAILED if fault else Status.SUCCEEDED, fault.message if fault else "")
    remaining = load.tasks.filter(status__in=ACTIVE)
    following = remaining.filter(due_at=None).first()
    if following and not (fault and (split := load.plan.split) and split.serial):
        release([following])
    elif remaining.exclude(due_at=None).exists():
        return
    elif problem := unfinished(load):
        stop(run, load, Status.FAILED, problem)
    else:
        _release_snapshot(load)
        add_task(load, Task.Kind.PUBLISH)


def unfinished(load: Load) -> str:
    """Why the load cannot publish, if it cannot."""
    failed = load.children.filter(status=Status.FAILED)
    if first := failed.first():
        count = failed.count()
        others = f" {count - 1:,} more of the children failed." if count > 1 else ""
        return f"{first.message}{others} {NOTHING}"
    if load.partial:
        count = load.children.exclude(status__in=PUBLISHED).count()
        return f"{count:,} of the children are still to be retried." if count else ""
    if count := load.children.exclude(status=Status.STAGED).count():
        return f"{count:,} of the children are still to be retried. Nothing is published until all are staged."
    return ""


def task_failed(run: Run, task: Task, reason: str) -> None:
    end_task(task, Status.FAILED, reason)
    end_unfinished(task.load.children.filter(pk__in=task.children), Status.FAILED, reason)
    stop(run, task.load, Status.FAILED, reason)


def try_again(run: Run, task: Task, reason: str, at_once: bool = False) -> None:
    load = task.load
    if task.attempt >= MAX_ATTEMPTS:
        unknown = f" {OUTCOME_UNKNOWN}" if load.may_have_published else ""
        task_failed(run, task, f"{reason} Gave up after {task.attempt} attempts.{unknown}")
        return
    delay = 0 if at_once else _back_off(task.attempt)
    waiting = f"{reason} Trying again{f' in {delay:g} s' if delay else ''}."
    end_attempt(task, Status.FAILED, reason)
    Task.objects.filter(pk=task.pk).update(
        status=Status.WAITING, lease_until=None, queued_at=None, rows_done=0, due_at=Now() + timedelta(seconds=delay)
    )
    load.children.filter(pk__in=task.children, status__in=(Status.RUNNING, Status.FAILED)).update(
        status=Status.WAITING, message=waiting
    )
    load.step.move_to(Status.RUNNING, waiting)
    run.log(waiting, load, task, is_error=True)


def start_over(run: Run, task: Task, reason: str) -> None:
    load = task.load
    if load.restarts >= MAX_RESTARTS:
        task_failed(run, task, f"{reason} Gave up after starting over {load.restarts} times.")
        return
    message = f"{reason} The load starts over."
    end_task(task, Status.FAILED, reason)
    cancel_tasks(load, message)
    load.children.exclude(status__in=PUBLISHED).update(status=Status.WAITING, message=message, read=0, finished_at=None)
    load.restarts += 1
    _release_snapshot(load)
    add_task(load, Task.Kind.PLAN, delay=_back_off(load.restarts))
    load.step.move_to(Status.RUNNING, message)
    run.log(message, load, is_error=True)


def stop(run: Run, load: Load, status: Status, reason: str) -> None:
    if load.epoch and not load.action:
        load.expires_at = timezone.now() + timedelta(KEEP_REJECTS_DAYS)
    shut_out(load, "Cancelled." if status == Status.CANCELLED else "Stopped, because another part of the load failed.")
    reason = with_published(load, reason)
    load.step.move_to(status, reason)
    run.log(reason, load, is_error=status == Status.FAILED)
    _job_ended(run, load)
    advance_after(run, load.step)


def _job_ended(run: Run, load: Load) -> None:
    for react in AFTER_FOUND_JOB if FOUND in load.step.key else ():
        react(run, load)


def shut_out(load: Load, reason: str) -> None:
    """Ends the load's work here, and has the coordinator do the same in the target."""
    cancel_tasks(load, reason)
    end_unfinished(load.children.all(), Status.CANCELLED, reason)
    if load.epoch:
        if not load.action and (load.partial or load.may_have_published):
            load.expires_at = timezone.now() + KEEP_PARTS
        load.epoch += 1
        load.settle_at = Now()
        _release_snapshot(load)
        signals.send(signals.COORDINATOR)


def _release_snapshot(load: Load) -> None:
    """Also saves the rest of the load's state."""
    if load.offered_snapshot:
        signals.send(signals.COORDINATOR)
    load.offered_snapshot = load.snapshot = ""
    load.save(update_fields=_STATE)


def _back_off(failures: int) -> float:
    return min(2.0**failures / 4, 8)
