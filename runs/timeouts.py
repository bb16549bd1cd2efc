"""Keeps the jobs of a group from starting once its timeout has passed."""

from collections import defaultdict
from collections.abc import Iterator

from django.utils import timezone

from console.statuses import Status
from runs import outcomes
from runs.models import Run, Step
from runs.tree import advance


def enforce_timeouts() -> None:
    for run_id in Run.objects.filter(deadline__lte=timezone.now()).values_list("pk", flat=True):
        with Run.locked(run_id) as run:
            enforce_timeout(run)


def enforce_timeout(run: Run) -> None:
    """Call with the run's lock. A deadline stays while its group is active, since a job may yet add others."""
    now = timezone.now()
    if not run.deadline or run.deadline > now:
        return
    steps = list(run.steps.all())
    parts: defaultdict[int | None, list[Step]] = defaultdict(list)
    for step in steps:
        parts[step.parent_id].append(step)

    def unstarted(step: Step) -> Iterator[Step]:
        if step.pk not in parts:
            if step.status == Status.WAITING:
                yield step
        elif not (step.indivisible and step.status == Status.RUNNING):
            for part in parts[step.pk]:
                yield from unstarted(part)

    deadlines = {step: step.deadline for step in steps if step.deadline and step.is_active}
    late = {job: group for group, deadline in deadlines.items() if deadline <= now for job in unstarted(group)}
    run.deadline = min(deadlines.values(), default=None)
    run.save(update_fields=["deadline"])
    for job, group in late.items():
        reason = f"Not started, because the timeout of {group.timeout_in_words} had passed. A retry runs the remainder."
        outcomes.shut_out(job.load, reason)
        job.move_to(Status.FAILED, reason)
    if late:
        run.log(f"The timeout has passed. Jobs that will not start: {len(late):,}.", is_error=True)
        advance(run)
