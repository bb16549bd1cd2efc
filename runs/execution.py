"""The RQ job: does one task of a load, and records how it ended."""

import logging
from collections.abc import Callable
from contextlib import suppress

import msgspec
from django.db import InterfaceError, OperationalError, close_old_connections

from console.authors import changed_by
from console.errors import RefusedError
from engine.errors import FencedError, LoadError, StartOverError, TransientError
from engine.layout import Field
from engine.plan import LoadPlan
from engine.postgres.fence import Fence, end_earlier_sessions
from engine.postgres.session import connect
from engine.postgres.source import snapshot
from engine.sources import TableSource
from engine.table_load import TableLoad
from runs import heartbeat, outcomes
from runs.acting import act
from runs.children import as_planned
from runs.leases import Lease, claim
from runs.models import Run, Task
from runs.planning import plan_at_turn, plan_load
from runs.pooling import stage_files
from runs.publishing import publish_staged
from runs.publishing_parts import publish_bundle

logger = logging.getLogger(__name__)


def perform(task_id: int) -> None:
    close_old_connections()
    if lease := claim(task_id, heartbeat.process_name()):
        facts = {"event": "task.started", "run": lease.run_id, "task": task_id, "attempt": lease.task.attempt}
        logger.info("Task %s of run %s has started.", task_id, lease.run_id, extra=facts)
        with heartbeat.renewing(lease), suppress(FencedError), changed_by(f"run {lease.run_id}"):
            _attempt(lease)


def _attempt(lease: Lease) -> None:
    record: Callable[[Run, Task, str], None]
    try:
        (act if lease.task.load.action else _work_on_load)(lease)
        return
    except (OperationalError, InterfaceError):
        raise  # the console's database is away, so nothing can be recorded; the lease runs out and the task is redone
    except StartOverError as error:
        record, reason = outcomes.start_over, str(error)
    except (TransientError, FencedError) as error:
        record, reason = outcomes.try_again, str(error)
    except (LoadError, RefusedError) as error:
        record, reason = outcomes.task_failed, str(error)
    except Exception as error:
        logger.exception("Task %s hit a fault in Splitdeck", lease.task.pk)
        record, reason = (
            outcomes.task_failed,
            f"A fault in Splitdeck ({type(error).__name__}). The worker's log has more.",
        )
    facts = {"event": "task.failed", "run": lease.run_id, "task": lease.task.pk, "attempt": lease.task.attempt}
    logger.info("Task %s of run %s has failed. The run's log says why.", lease.task.pk, lease.run_id, extra=facts)
    with lease.held() as (run, task):
        record(run, task, reason.replace("\0", "\\0"))


def _work_on_load(lease: Lease) -> None:
    plan = plan_at_turn(lease) if lease.task.kind == Task.Kind.PLAN else lease.task.load.plan
    with connect(plan.target.database, lease.claim.label) as session:
        if lease.task.attempt > 1:
            end_earlier_sessions(session, lease.claim)
        _WORK[lease.task.kind](lease, plan, Fence(session, lease.claim))


def _stage_bundle(lease: Lease, plan: LoadPlan, fence: Fence) -> None:
    if not isinstance(plan.source, TableSource):
        stage_files(lease, plan, fence)
        return
    load = lease.task.load
    children = [as_planned(child) for child in load.children.filter(pk__in=lease.task.children)]
    with snapshot(plan.source, lease.claim.label, joining=load.snapshot) as source:
        TableLoad(plan, source, fence, lease).stage(msgspec.convert(load.fields, list[Field]), children)
    publish_bundle(lease, plan, fence, children)
    with lease.held() as (run, task):
        outcomes.bundle_ended(run, task)


_WORK = {
    Task.Kind.PLAN.value: plan_load,
    Task.Kind.BUNDLE.value: _stage_bundle,
    Task.Kind.PUBLISH.value: publish_staged,
}
