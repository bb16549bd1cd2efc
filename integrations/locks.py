"""Locks points of view, and keeps loads away from those that are locked."""

from collections.abc import Collection

from django.db.models import QuerySet
from msgspec import structs

from console import definitions
from console.errors import RefusedError
from console.models import Definition
from engine.plan import LoadPlan
from engine.pov import Lock
from integrations.models import LockChange, PovLock
from integrations.pov.calendar import Calendar
from integrations.pov.categories import CATEGORY


def current_locks() -> tuple[Lock, ...]:
    locked = list(
        PovLock.objects.order_by("pk").values_list(
            "location__name", "category", "period", "location__key", "category__key"
        )
    )
    if not locked:
        return ()
    periods = {entry.definition.pk: entry.planned() for entry in Calendar.read().entries}
    categories = {each.pk: definitions.read(CATEGORY, each) for each in Definition.objects.filter(kind=CATEGORY.name)}
    return tuple(
        Lock(location, categories[category].name, categories[category].scenario, periods[period], *map(str, keys))
        for location, category, period, *keys in locked
    )


def with_locks(plan: LoadPlan) -> LoadPlan:
    locks = current_locks()
    return plan if locks == plan.locks else structs.replace(plan, locks=locks)


def refuse_locked(plan: LoadPlan) -> None:
    """In Quick mode, which periods a source with a period column holds is known only once it has been read."""
    pov = plan.pov
    if not (pov and pov.location and pov.category) or (pov.source_columns and not plan.standard):
        return
    locked = PovLock.objects.filter(
        location__key=pov.location_identity,
        category__key=pov.category_identity,
        period__key__in=[period.identity for period in pov.periods],
    )
    if lock := locked.select_related("location", "category", "period").order_by("pk").first():
        raise RefusedError(
            f'"{plan.name}" would load {lock}, which {lock.locked_by} locked on {lock.locked_at:%Y-%m-%d}. '
            "Choose another period, or unlock it under Locks."
        )


def set_locked(category: Definition, cells: Collection[tuple[int, int]], locked: bool, by: str) -> int:
    """A cell is the ids of a location and a period. Returns how many were not yet in that state."""
    with definitions.editing():
        known = Definition.objects.filter(pk__in={category.pk, *(pk for cell in cells for pk in cell)})
        names = {(kind, pk): name for kind, pk, name in known.values_list("kind", "pk", "name")}
        wanted = (
            {(CATEGORY.name, category.pk)} | {("location", at) for at, _ in cells} | {("period", p) for _, p in cells}
        )
        if not wanted <= names.keys():
            raise RefusedError("One of these locations or periods has been deleted. Look at the page again.")
        held = {(lock.location_id, lock.period_id): lock.pk for lock in _locks_of(category)}
        changed = sorted({cell for cell in cells if (cell in held) != locked})
        if locked:
            PovLock.objects.bulk_create(
                PovLock(location_id=location, category=category, period_id=period, locked_by=by)
                for location, period in changed
            )
        else:
            PovLock.objects.filter(pk__in=[held[cell] for cell in changed]).delete()
        periods: dict[str, list[str]] = {}
        for location, period in changed:
            periods.setdefault(names["period", period], []).append(names["location", location])
        if changed:
            LockChange.objects.create(
                locked=locked, category=category.name, periods=list(periods.items()), count=len(changed), by=by
            )
        return len(changed)


def _locks_of(category: Definition) -> QuerySet[PovLock]:
    return PovLock.objects.filter(category=category).only("location_id", "period_id")
