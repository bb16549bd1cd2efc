"""Performs an action under a lease."""

from collections.abc import Callable, Mapping, Sequence
from contextlib import AbstractContextManager
from dataclasses import dataclass

from console.statuses import Status
from engine.outcome import Outcome
from engine.postgres.fence import Fence
from engine.postgres.session import Session, connect
from engine.splitting import Child
from engine.tally import Tally
from runs import outcomes, separate_children
from runs.actions import Action, NotYetError
from runs.children import mark_staged, replace_children
from runs.leases import Lease
from runs.steps import plan_again
from runs.tasks import end_task, postpone


def act(lease: Lease) -> None:
    action = lease.task.load.planned_action
    try:
        outcome = action.perform(_Doing(lease, action))
    except NotYetError as reason:
        with lease.held() as (_, task):
            postpone(task, str(reason))
        return
    with lease.held() as (run, task):
        if outcome.variables:
            plan_again(run, task.load.step, outcome.variables)
            task.load.step.refresh_from_db()
        end_task(task, Status.SUCCEEDED)
        outcomes.published(run, task.load, outcome)


@dataclass
class _Doing:
    lease: Lease
    action: Action

    def __post_init__(self) -> None:
        self.claim, self.label = self.lease.claim, self.lease.claim.label
        load = self.lease.task.load
        self.run_id, self.earlier = self.lease.run_id, load.published_part
        self.left_out: Sequence[str] = load.left_out

    def expect(self, children: Sequence[str]) -> None:
        with self.lease.held() as (_, task):
            separate_children.expect(task.load, children)

    def log(self, text: str) -> None:
        self.lease.log(text)

    def progress(self, rows: int, expected: int | None = None) -> None:
        self.lease.progress(rows, expected)

    def counted(self, tally: Tally) -> None:
        self.counted_each({self.action.integration or self.lease.task.load.step.title: tally})

    def counted_each(self, tallies: Mapping[str, Tally]) -> None:
        with self.lease.held() as (_, task):
            children = [Child(name, (None,), tally) for name, tally in tallies.items()]
            replace_children(task.load, children)
            mark_staged(task.load, children)

    def in_console(self) -> AbstractContextManager[object]:
        return self.lease.held()

    def once(self, work: Callable[[Session], Outcome]) -> Outcome:
        assert self.action.database
        with connect(self.action.database, self.label) as session:
            fence = Fence(session, self.lease.claim)
            if outcome := fence.move():
                return outcome
            with self.lease.held() as (_, task):
                task.load.may_have_published = True
                task.load.save(update_fields=["may_have_published"])
            with session.transaction():
                if not (outcome := fence.hold(exclusively=True)):
                    fence.mark_published(outcome := work(session))
            return outcome
