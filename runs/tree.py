"""Moves a run's tree on: starts the steps whose turn has come, and derives each parent's status from its parts."""

from collections import defaultdict
from datetime import timedelta

from django.db import connection
from django.utils import timezone

from console.statuses import ACTIVE, PUBLISHED, RETRYABLE, Status, derived
from runs import signals
from runs.models import Run, Step, Task, stored
from runs.notifications.outbox import notify
from runs.runnables import CONTINUE, STOP, SUMMARY
from runs.tasks import WAITING_FOR_WORKER, add_plan_tasks

_MAX_NOTICES = 5

# A waiting job that may go next. A parallel group without a limit has queued all of its jobs already.
_FOLLOWING = """
    select s.id, p.parallel and p."limit" is null
    from runs_step p join runs_step s on s.parent_id = p.id join runs_load l on l.step_id = s.id
    where p.id = %(parent)s and s.status = 'waiting' and (p.parallel or s.position = (
        select min(position) from runs_step where parent_id = %(parent)s and status <> 'skipped'
        and position > (select position from runs_step where id = %(step)s)))
      and (p.parallel and p."limit" is null
           or not exists (select from runs_task where load_id = l.id and status in ('waiting', 'running')))
    order by s.position limit 1
"""


def advance(run: Run) -> None:
    """Call with the run's lock, after any change to a step."""
    tree = _Tree(run)
    [root] = tree.parts[None]
    tree.advance(root)
    add_plan_tasks(tree.due)
    before = run.status
    run.move_to(root.status, _with_notices(run, root.message) if root.status in PUBLISHED else root.message)
    if not run.is_active:
        if run.status != before:
            notify(run)
        signals.send(signals.RUN_ENDED)


def _with_notices(run: Run, message: str) -> str:
    """Scripts and mails see only the run's message, so it says what its jobs left out."""
    noticing = run.steps.filter(status__in=PUBLISHED, load__notices__0__isnull=False)
    notices = [
        f"{title}: {notice}"
        for title, own in noticing.values_list("title", "load__notices")
        for notice in own
        if notice not in message
    ]
    if (more := len(notices) - _MAX_NOTICES) > 0:
        notices[_MAX_NOTICES:] = [f"The log has {more:,} more."]
    return " ".join([message, *notices]).strip()


def begin(run: Run, step: Step) -> None:
    """A step runs, and so do all that hold it."""
    current: Step | None = step
    if step.status == Status.RUNNING:
        step.move_to(Status.RUNNING)
    while current and current.status != Status.RUNNING:
        current.move_to(Status.RUNNING)
        current = stored(Step, "id = %s", current.parent_id) if current.parent_id else None
    run.move_to(Status.RUNNING)


def advance_after(run: Run, step: Step) -> None:
    """For a job that has ended. Reading the whole tree after each of thousands of jobs would take quadratic time, so
    where a waiting job beside it simply follows, only that one is started. Their group then goes on running."""
    if step.parent_id and _route(step, step.status) == CONTINUE:
        with connection.cursor() as cursor:
            cursor.execute(_FOLLOWING, {"parent": step.parent_id, "step": step.pk})
            if found := cursor.fetchone():
                following, is_queued = found
                add_plan_tasks([] if is_queued else [following])
                return
    advance(run)


def advance_after_late_success(run: Run, step: Step) -> None:
    """For a step that had seemed to fail. The run must not turn green without the jobs that were skipped for that."""
    skipped = run.steps.filter(status=Status.SKIPPED, load__isnull=False, position__gt=step.position)
    skipped.update(
        status=Status.CANCELLED, message=f'Not run, because "{step.title}" had seemed to fail. Retry the run.'
    )
    advance(run)


def _route(step: Step, outcome: str) -> str:
    """Where a serial group goes once this step has ended so."""
    if outcome in RETRYABLE:
        return step.on_failure if outcome == Status.FAILED else STOP
    return CONTINUE if outcome == Status.SKIPPED else step.on_success


class _Tree:
    def __init__(self, run: Run) -> None:
        self.run = run
        self.due: list[int] = []
        self.parts: defaultdict[int | None, list[Step]] = defaultdict(list)
        for step in run.steps.all():
            self.parts[step.parent_id].append(step)
        self.begun = set(
            Task.objects.filter(load__step__run=run, status__in=ACTIVE).values_list("load__step", flat=True)
        )

    def advance(self, step: Step) -> None:
        if self.parts[step.pk]:
            (self._advance_together if step.parallel else self._advance_in_turn)(step)
            self._derive(step)
            self._start_clock(step)
        elif step.status == Status.WAITING and step.pk not in self.begun:
            step.message = WAITING_FOR_WORKER  # stored with the task
            self.due.append(step.pk)
            self.begun.add(step.pk)

    def _advance_together(self, group: Step) -> None:
        parts = self.parts[group.pk]
        room = group.limit or len(parts)
        # A group that is between two of its jobs keeps its place.
        for part in sorted(parts, key=lambda part: not (part.status == Status.RUNNING or self._is_under_way(part))):
            if room > 0 or self._is_under_way(part):
                self.advance(part)
                room -= self._status_for_followers(part) in ACTIVE
            else:
                self._hold_back(part, Status.WAITING, f"Waiting for its turn: at most {group.limit} at a time.")

    def _advance_in_turn(self, group: Step) -> None:
        following, status, reason = CONTINUE, Status.WAITING, ""
        for part in self.parts[group.pk]:
            if following not in (CONTINUE, part.key):
                self._hold_back(part, status, reason)
                continue
            self.advance(part)
            outcome = self._status_for_followers(part)
            if outcome in ACTIVE:
                following, status, reason = STOP, Status.WAITING, "Waiting for the steps before it."
            else:
                how = "did not succeed" if outcome in RETRYABLE else "succeeded"
                following, status, reason = (
                    _route(part, outcome),
                    Status.SKIPPED,
                    f'Skipped, because "{part.title}" {how}.',
                )

    def _start_clock(self, group: Step) -> None:
        if group.timeout and not group.deadline and group.is_active:
            group.deadline = timezone.now() + timedelta(seconds=group.timeout)
            self.run.deadline = min(group.deadline, self.run.deadline or group.deadline)
            group.save(update_fields=["deadline"])
            self.run.save(update_fields=["deadline"])

    def _status_for_followers(self, step: Step) -> str:
        """What is detached counts as done from its turn on, however it ends."""
        if step.detached and step.status != Status.SKIPPED:
            return Status.SUCCEEDED
        parts = self.parts[step.pk]
        return derived(map(self._status_for_followers, parts)) if parts else step.status

    def _is_under_way(self, step: Step) -> bool:
        if self.parts[step.pk]:
            return any(map(self._is_under_way, self.parts[step.pk]))
        return step.pk in self.begun or step.status == Status.RUNNING

    def _hold_back(self, step: Step, status: Status, reason: str) -> None:
        if self.parts[step.pk]:
            for part in self.parts[step.pk]:
                self._hold_back(part, status, reason)
            if any(part.is_active for part in self.parts[step.pk]) and not self._is_under_way(step):
                step.move_to(Status.WAITING, reason)  # even if a retry has kept some of its jobs
            else:
                self._derive(step)
        elif step.status == Status.WAITING and step.pk not in self.begun:
            step.move_to(status, reason)

    def _derive(self, step: Step) -> None:
        parts = self.parts[step.pk]
        status = derived(part.status for part in parts)
        causes = [part for part in parts if part.status == status]
        cause = min(causes, key=lambda part: not part.key.endswith(SUMMARY), default=None)
        ended = max((part.finished_at for part in parts if part.finished_at), default=None)
        if status == Status.SUCCEEDED and step.deadline and ended and ended > step.deadline:
            step.move_to(Status.WARNING, f"Every job succeeded, but not within the timeout of {step.timeout_in_words}.")
        elif cause is None or status in (Status.RUNNING, Status.SUCCEEDED):
            step.move_to(status)
        elif cause.key.endswith(SUMMARY):
            step.move_to(status, cause.message)
        elif status in (Status.FAILED, Status.HELD, Status.WARNING) and not self.parts[cause.pk]:
            step.move_to(status, f"{cause.title}: {cause.message}")
        else:
            step.move_to(status, cause.message)
