"""Deletes runs that are past their retention, unless something still needs them."""

from collections import defaultdict
from collections.abc import Iterator
from contextlib import suppress
from datetime import datetime, timedelta
from uuid import UUID

from django.db import models, transaction
from django.db.models import Exists, F, OuterRef, Q, QuerySet, Value
from django.db.models.functions import Greatest

from connections.secrets import unseal
from connections.spec import database
from console.errors import EXPLAINED, RefusedError
from console.statuses import ACTIVE, PUBLISHED, Status
from engine.plan import LoadPlan
from engine.postgres.forgetting import forget_loads, still_kept
from engine.sources import Database
from runs.actions import ACTIONS
from runs.deployment import Deployment
from runs.models import Load, Run, Step
from runs.notifications.models import Notification
from runs.sealed_plans import thaw

AT_ONCE = 100
WAIT_FOR_TARGET = timedelta(days=30)


def ended_before(cutoff: datetime) -> QuerySet[Run]:
    return Run.objects.filter(finished_at__lt=cutoff).exclude(status__in=ACTIVE)


def deletable(cutoff: datetime) -> QuerySet[Run]:
    """As far as the console knows. A target may still keep rows of one."""
    loads = Load.objects.filter(step__run=OuterRef("pk"))
    is_unsettled = Q(settle_at__isnull=False) | Q(expires_at__isnull=False) | Q(may_have_published=True)
    later = Run.objects.filter(definition=OuterRef("definition"), pk__gt=OuterRef("pk"))
    is_whole_success = Q(status__in=PUBLISHED, only="")
    runs = ended_before(cutoff).filter(
        ~Exists(loads.filter(is_unsettled | Q(listing__isnull=False))),
        ~Exists(Step.objects.filter(run=OuterRef("pk"), status=Status.HELD)),
        ~Exists(Notification.objects.filter(run=OuterRef("pk"), due_at__isnull=False)),
        # The last run stays, and the last success, without which earlier failures would be shown as unresolved.
        Q(definition=None) | Exists(later.filter(is_whole_success)) | (~is_whole_success & Exists(later)),
    )
    for model, path in _protectors():
        runs = runs.filter(~Exists(model._default_manager.filter(**{path: OuterRef("pk")})))
    return runs


def delete_runs(cutoff: datetime) -> tuple[int, list[str]]:
    """Returns how many, and why any target could not be asked."""
    deleted, after, problems = 0, 0, dict[tuple[str, str], str]()
    while ids := list(deletable(cutoff).filter(pk__gt=after).order_by("pk").values_list("pk", flat=True)[:AT_ONCE]):
        after = ids[-1]
        targets = _by_target(ids)
        free = set(ids) - _needed_by_targets(targets, cutoff, problems)
        with transaction.atomic():
            list(Run.objects.filter(pk__in=free).select_for_update().values("pk"))
            if not (free := set(deletable(cutoff).filter(pk__in=free).values_list("pk", flat=True))):
                continue  # they have been retried meanwhile
            Deployment.objects.get_or_create(pk=1)
            Deployment.objects.update(
                last_deleted_run=Greatest(F("last_deleted_run"), Value(max(free))),
                deleted_before=Greatest(F("deleted_before"), Value(cutoff)),
            )
            Run.objects.filter(pk__in=free).only("pk").delete()
        deleted += len(free)
        # Only now: a run that is still there must never lose the proof that it has published.
        for target, loads in targets:
            if _login(target) not in problems:
                with suppress(*EXPLAINED):
                    forget_loads(target, [load.key for load in loads if load.step.run_id in free])
    return deleted, list(problems.values())


def _protectors() -> Iterator[tuple[type[models.Model], str]]:
    """Other apps' records that rest on a run, such as those of an open batch's files."""
    for model, suffix in ((Run, ""), (Load, "__step__run")):
        for relation in model._meta.related_objects:
            if relation.on_delete is models.PROTECT and isinstance(relation.related_model, type):
                yield relation.related_model, relation.field.name + suffix


def _by_target(runs: list[int]) -> list[tuple[Database, list[Load]]]:
    targets: dict[tuple[str, str], Database] = {}
    loads = defaultdict(list)
    for load in Load.objects.filter(step__run__in=runs, epoch__gt=0).select_related("step"):
        if (target := _target_of(load)) and target.system == "postgresql":
            if (login := _login(target)) not in targets:
                targets[login] = _with_present_password(target)
            loads[login].append(load)
    return [(target, loads[login]) for login, target in targets.items()]


def _target_of(load: Load) -> Database | None:
    def reveal(sealed: str) -> str:
        with suppress(RefusedError):  # the secret key has been replaced since
            return unseal(sealed)
        return ""

    if load.action:
        return thaw(load.sealed_plan, ACTIONS[load.action], reveal).database
    return thaw(load.sealed_plan, LoadPlan, reveal).target.database


def _needed_by_targets(
    targets: list[tuple[Database, list[Load]]], cutoff: datetime, problems: dict[tuple[str, str], str]
) -> set[int]:
    needed = set()
    for target, loads in targets:
        kept: set[UUID] | None = None
        if _login(target) not in problems:
            try:
                kept = still_kept(target, [load.key for load in loads])
            except EXPLAINED as error:
                problems[_login(target)] = f'Runs that loaded into "{target.name}" wait until it answers. {error}'
        needed |= {it.step.run_id for it in loads if (_waits(it, cutoff) if kept is None else it.key in kept)}
    return needed


def _waits(load: Load, cutoff: datetime) -> bool:
    """A target may be gone for good."""
    return bool(load.sealed_plan.get("standard")) or (load.step.finished_at or cutoff) > cutoff - WAIT_FOR_TARGET


def _login(target: Database) -> tuple[str, str]:
    return target.place, target.address.get("user", "")


def _with_present_password(target: Database) -> Database:
    with suppress(RefusedError):
        if _login(present := database(target.name)) == _login(target):
            return present
    return target
