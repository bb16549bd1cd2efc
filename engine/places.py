"""Which scenario and periods a target's rows are in, as their origin and their marked columns say."""

import re
from collections.abc import Collection, Iterable
from datetime import date
from typing import NamedTuple

from engine.origins import Origin, among, differ
from engine.pov import Period
from engine.regions import Mark, Marks

PLACING: tuple[Mark, ...] = ("scenario", "year", "period")


class Place(NamedTuple):
    origin: Origin
    is_inferred: bool  # the values were read off the target later, so not all of them need be this origin's
    scenario: str | None  # like the next two, None where no such column is marked
    year: str | None
    period: str | None

    @property
    def values(self) -> tuple[str | None, ...]:
        return self.scenario, self.year, self.period


class Spellings:
    """Reads a target's period and year columns."""

    def __init__(self, periods: Iterable[Period]) -> None:
        self._periods = set(periods)
        self._read: dict[tuple[str | None, str | None], list[Period] | None] = {}

    def periods_in(self, place: Place) -> list[Period] | None:
        """None where the values do not say. A date outside every known period gives an empty list."""
        if (key := (place.year, place.period)) not in self._read:
            self._read[key] = self._periods_for(*key)
        return self._read[key]

    def _periods_for(self, year: str | None, value: str | None) -> list[Period] | None:
        if value is None:
            return None
        text = value.strip().casefold()
        if named := [each for each in self._periods if text in (each.target.casefold(), each.name.casefold())]:
            return [period for period in named if may_be_in_year(year, period)]
        try:
            day = date.fromisoformat(value[:10])
        except ValueError:
            return None
        return [each for each in self._periods if each.start and each.end and each.start <= day <= each.end]


def may_be_in_year(value: str | None, period: Period) -> bool:
    """FY26 and 2026 are one year."""
    one, other = (re.findall(r"\d\d(?!\d)", text) for text in (value or "", period.year))
    return not (one and other) or one[-1] == other[-1]


class Reload:
    """The scenarios and periods that a Replace loads anew."""

    def __init__(
        self, origin: Origin, scenario: str | None, marks: Marks, held: Collection[Place], spellings: Spellings
    ) -> None:
        self._origin, self._marks, self._spellings = origin, marks, spellings
        self._values = {place.values for place in held}
        self._scenarios = {place.scenario for place in held}
        if not held and "year" not in marks and "period" not in marks:
            self._values.add((scenario if "scenario" in marks else None, None, None))

    def covers(self, earlier: Place) -> bool:
        """Whether rows that the integration loaded earlier are stale unless they are in this load."""
        if differ(earlier.origin.location, self._origin.location):
            return False
        if earlier.values in self._values:
            return not self.is_other_point_of_view(earlier)
        return self._is_same_scenario(earlier) and self._is_in_own_periods(earlier)

    def is_other_point_of_view(self, earlier: Place) -> bool:
        """Whether they were loaded for another one, however alike the marked columns make them look."""
        own, other = self._origin, earlier.origin
        if not (own.is_binding and other.is_binding):
            return False
        if differ(own.location, other.location):
            return True
        if "scenario" not in self._marks and differ(own.category, other.category):
            return True
        if not (own.periods and other.periods):
            return False
        shared = [among(period, own.periods) for period in other.periods]
        return not (any(shared) or earlier.is_inferred) if "period" in self._marks else not all(shared)

    def _is_same_scenario(self, earlier: Place) -> bool:
        if "scenario" in self._marks and self._scenarios:
            return earlier.scenario in self._scenarios
        return not differ(earlier.origin.category, self._origin.category)

    def _is_in_own_periods(self, earlier: Place) -> bool:
        """This is what clears a period for which the source no longer has any row."""
        periods = self._spellings.periods_in(earlier)
        if periods is None and earlier.origin.is_binding:
            periods = list(earlier.origin.periods)
        if not (periods and self._origin.is_binding):
            return False
        # One spelling may stand for several periods, such as December and its adjustments.
        loaded_for = [period for period in periods if among(period, earlier.origin.periods)]
        return all(among(period, self._origin.periods) for period in loaded_for or periods)
