"""Moves a run's tree on: starts the steps whose turn has come, and derives each parent's status from its parts."""

from collections import defaultdict

from console.statuses import ACTIVE, Status, derived
from runs import signals
from runs.models import Load, Run, Step, Task
from runs.tasks import add_task

WAITING_FOR_WORKER = "Waiting for a free worker."


def advance(run: Run) -> None:
    """Call with the run's lock, after any change to a step."""
    tree = _Tree(run)
    [root] = tree.parts[None]
    tree.advance(root)
    run.move_to(root.status, root.message)
    if not run.is_active:
        signals.send(signals.RUN_ENDED)


class _Tree:
    def __init__(self, run: Run) -> None:
        self.run = run
        self.parts: defaultdict[int | None, list[Step]] = defaultdict(list)
        for step in run.steps.all():
            self.parts[step.parent_id].append(step)
        self.begun = set(
            Task.objects.filter(load__step__run=run, status__in=ACTIVE).values_list("load__step", flat=True)
        )

    def advance(self, step: Step) -> None:
        if not self.parts[step.pk]:
            if step.status == Status.WAITING and step.pk not in self.begun:
                step.move_to(Status.WAITING, WAITING_FOR_WORKER)
                add_task(Load.objects.only("epoch").get(step=step), Task.Kind.PLAN)
            return
        obstacle: Step | None = None
        for part in self.parts[step.pk]:
            if obstacle:
                self._hold_back(part, obstacle)
                continue
            self.advance(part)
            if not step.parallel and (part.is_active or part.can_retry):
                obstacle = part
        self._derive(step)

    def _hold_back(self, step: Step, obstacle: Step) -> None:
        if self.parts[step.pk]:
            for part in self.parts[step.pk]:
                self._hold_back(part, obstacle)
            self._derive(step)
        elif step.status == Status.WAITING and obstacle.is_active:
            step.move_to(Status.WAITING, f'Waiting for "{obstacle.title}" to finish.')
        elif step.status == Status.WAITING:
            step.move_to(Status.SKIPPED, f'Skipped, because "{obstacle.title}" did not succeed.')

    def _derive(self, step: Step) -> None:
        parts = self.parts[step.pk]
        status = derived(part.status for part in parts)
        cause = next((part for part in parts if part.status == status), None)
        if cause is None or status in (Status.RUNNING, Status.SUCCEEDED):
            step.move_to(status)
        elif status == Status.FAILED and not self.parts[cause.pk]:
            step.move_to(status, f"{cause.title}: {cause.message}")
        else:
            step.move_to(status, cause.message)
