"""Records a load's children, and gives them to the task that planned them or to bundles."""

from collections.abc import Sequence

import msgspec

from console.statuses import ACTIVE, Status
from engine.layout import Field
from engine.plan import LoadPlan
from engine.splitting import Child
from engine.tally import counted
from runs.children import mark_running, replace_children
from runs.leases import Lease
from runs.models import Task
from runs.sealed_plans import freeze
from runs.tasks import WAITING_FOR_WORKER, end_task, release


def record_plan(
    lease: Lease,
    fields: Sequence[Field],
    children: Sequence[Child],
    notices: list[str],
    ignored: int = 0,
    said: str = "",
) -> dict[str, int]:
    with lease.held() as (run, task):
        load = task.load
        load.fields, load.notices, load.untaken = msgspec.to_builtins(fields), notices, ignored
        load.save(update_fields=["fields", "notices", "untaken"])
        for notice in notices:
            run.log(notice, load)
        rows = sum(child.tally.read for child in children)
        run.log(said or f"Counted {counted(rows)} in {counted(len(children), 'child load')}.", load)
        return replace_children(load, children)


def carry(lease: Lease, children: Sequence[Child], ids: dict[str, int]) -> None:
    """Makes the children this task's own work."""
    lease.rows_expected = sum(child.tally.read for child in children)
    with lease.held() as (_, task):
        task.children = [ids[child.name] for child in children]
        task.save(update_fields=["children"])
        mark_running(task.load.children.filter(pk__in=task.children))


def fan_out(lease: Lease, plan: LoadPlan, packed: list[list[Child]], ids: dict[str, int], said: str) -> None:
    lease.rows_done = lease.rows_expected = 0
    with lease.held() as (run, task):
        load = task.load
        if plan.split and (plan.split.cuts or load.completed_plan):  # the bundles need its pieces
            load.completed_plan = freeze(plan)
            load.save(update_fields=["completed_plan"])
        tasks = Task.objects.bulk_create(
            Task(
                load=load,
                kind=Task.Kind.BUNDLE,
                epoch=task.epoch,
                children=[ids[child.name] for child in bundle],
                rows_expected=sum(child.tally.read for child in bundle),
            )
            for bundle in packed
        )
        is_serial = plan.split and plan.split.serial
        waiting = "Waiting for the children before it." if is_serial else WAITING_FOR_WORKER
        load.children.filter(status__in=ACTIVE).update(status=Status.WAITING, message=waiting)
        load.step.move_to(Status.RUNNING)
        run.log(said, load)
        end_task(task, Status.SUCCEEDED)
        release(tasks[: 1 if is_serial else plan.parallel_limit])
