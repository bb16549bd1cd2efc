"""Keeps changes away from the rows of a table that belong to locked points of view."""

from collections.abc import Iterable, Sequence

from msgspec import structs
from psycopg import sql

from engine.errors import LoadError
from engine.locking import adds_its_own_rows, lock_on, locked, locks_at
from engine.origins import Origin
from engine.places import Place, Spellings
from engine.postgres.combinations import Held, combination_text, combinations_in
from engine.postgres.holdings import Holding, Holdings, of_origins, placing_values
from engine.postgres.session import compose
from engine.pov import Lock, Period
from engine.regions import Marks


class LockedRows:
    def __init__(self, holdings: Holdings, locks: Sequence[Lock], known_periods: Iterable[Period] = ()) -> None:
        self._holdings, self._locks = holdings, locks
        loaded = [period for origin in holdings.origins.values() for period in origin.periods]
        self.spellings = Spellings([*known_periods, *loaded, *(lock.period for lock in locks)])
        locations = {origin.location: origin for origin in holdings.origins.values()}
        at = {location: locks_at(origin, locks) for location, origin in locations.items()}
        ids = [id_ for id_, origin in holdings.origins.items() if at[origin.location]]
        self._locked: dict[str, tuple[Place, Lock]] = {}
        for key, place in holdings.places(holdings.marks, of_origins(ids)).items() if ids else ():
            if lock := lock_on(place, at[place.origin.location], self.spellings):
                self._locked[key] = place, lock

    def __bool__(self) -> bool:
        return bool(self._locked)

    @property
    def holdings(self) -> sql.Composable:
        """A condition on holdings."""
        return Holdings.at(self._holdings.marks, self._locked)

    def refuse_changing(self, table: sql.Composable, where: sql.Composable, what: str) -> None:
        """`table` has the target's columns."""
        changed = combinations_in(table, self._holdings.columns, where)
        if self._locked and (found := self._holdings.first_among(changed, self.holdings)):
            raise self._refusal(found, f"{what} would change or remove its rows")

    def refuse_adding(self, origin: Origin, held: Held) -> None:
        """Rows are a locked point of view's by where they come from, or else by the combinations that they join."""
        holdings = self._holdings
        self._refuse_places(origin, held.combinations, "this load has rows for it")
        joined = [
            key
            for key, (_, lock) in self._locked.items()
            if not adds_its_own_rows(origin, lock, holdings.columns, holdings.marks)
        ]
        unloaded = set(holdings.columns) - set(held.columns)
        if joined and (found := holdings.first_among(held.combinations, Holdings.at(holdings.marks, joined), unloaded)):
            raise self._refusal(found, "this load would add to its rows")

    def refuse_changing_unrecorded(self, origin: Origin, table: sql.Composable, where: sql.Composable) -> None:
        """Rows that were there before Splitdeck, and that a location's load would change, count as that location's."""
        holdings = self._holdings
        if "period" in holdings.marks:
            unrecorded = holdings.sql(
                "({changed} except select combination from {schema}.holdings where {standing})",
                changed=combinations_in(table, holdings.columns, where),
            )
            by_values = structs.replace(
                origin, periods=(), category=None if "scenario" in holdings.marks else origin.category
            )
            self._refuse_places(by_values, unrecorded, "this load would change or remove rows of its period")

    def _refuse_places(self, origin: Origin, combinations: sql.Composable, reason: str) -> None:
        if not (locks := locks_at(origin, self._locks)):
            return
        for place in places_in(self._holdings, origin, combinations, self._holdings.marks):
            if lock := lock_on(place, locks, self.spellings):
                if not origin.periods and self.spellings.periods_in(place) is None:
                    reason = "no marked column says which of the periods this load's rows are in"
                raise locked(lock, reason)

    def _refusal(self, found: Holding, reason: str) -> LoadError:
        holdings = self._holdings
        lock = next(lock for place, lock in self._locked.values() if place == found.place)
        reason += combination_text(holdings.columns, found.combination)
        if not (found.is_certain and {"entity", "period"} <= holdings.marks.keys()):
            reason += ", as far as the table's marked columns tell them from others"
        return locked(lock, reason)


def places_in(holdings: Holdings, origin: Origin, combinations: sql.Composable, marks: Marks) -> list[Place]:
    query = compose("select distinct {} from {} c order by 1, 2, 3", placing_values(marks), combinations)
    return [Place(origin, False, *values) for values in holdings.session.execute(query)]
