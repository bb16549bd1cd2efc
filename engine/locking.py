"""Which rows belong to a locked point of view. Where that cannot be told, they are taken to."""

from collections.abc import Collection, Sequence

from engine.errors import LoadError
from engine.origins import Named, Origin, among, differ, same
from engine.places import Place, Spellings, may_be_in_year
from engine.plan import LoadPlan
from engine.pov import Lock
from engine.regions import Marks


def refuse_locked_pov(plan: LoadPlan) -> None:
    """For a Standard import, and any other load whose periods are known before its rows are."""
    origin = Origin.of(Named(plan.name), plan.pov, plan.standard is not None, fills_column=False)
    for lock in locks_at(origin, plan.locks):
        if same(origin.category, _category(lock)) and among(lock.period, origin.periods):
            raise locked(lock, "this load is for it")


def locked(lock: Lock, reason: str) -> LoadError:
    name = f"{lock.location} / {lock.category} / {lock.period.name}"
    return LoadError(f"The point of view {name} is locked, and {reason}. Unlock it under Locks.")


def locks_at(origin: Origin, locks: Sequence[Lock]) -> list[Lock]:
    return [lock for lock in locks if same(origin.location, _location(lock))] if origin.location else []


def lock_on(place: Place, locks: Sequence[Lock], spellings: Spellings) -> Lock | None:
    """`locks` are those at the place's location."""
    origin, spelled = place.origin, spellings.periods_in(place)
    if spelled is None or not place.is_inferred:
        # One spelling may stand for several periods, and then the origin says which.
        is_explained = any(among(period, origin.periods) for period in spelled or ())
        periods = [*origin.periods, *(() if is_explained else spelled or ())]
        if is_explained and len(origin.periods) > 1:
            periods = [period for period in periods if among(period, spelled or ())]
    else:
        periods = spelled
    is_any_period = spelled is None and not periods
    for lock in locks:
        is_period = among(lock.period, periods)
        if _is_category(place, lock):
            is_period = is_period or (is_any_period and may_be_in_year(place.year, lock.period))
        elif origin.category or place.scenario is not None:
            continue
        if is_period:
            return lock
    return None


def adds_its_own_rows(origin: Origin, lock: Lock, columns: Collection[str], marks: Marks) -> bool:
    """Whether a load differs from the locked point of view in something that the table's columns do not show."""
    if not origin.location:
        return False
    shows_location = set(columns) - {column for mark, column in marks.items() if mark not in ("entity", "data_source")}
    return bool(
        (differ(origin.location, _location(lock)) and not shows_location)
        or (differ(origin.category, _category(lock)) and "scenario" not in marks)
        or (origin.periods and not among(lock.period, origin.periods) and "period" not in marks)
    )


def _is_category(place: Place, lock: Lock) -> bool:
    spelled = (place.scenario or "").strip().casefold()
    if spelled == lock.scenario.casefold():
        return True
    return same(place.origin.category, _category(lock))


def _location(lock: Lock) -> Named:
    return Named(lock.location, lock.location_identity)


def _category(lock: Lock) -> Named:
    return Named(lock.category, lock.category_identity)
