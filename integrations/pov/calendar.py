"""All periods, in their order."""

from dataclasses import dataclass
from datetime import date
from functools import cached_property

from console import definitions
from console.errors import RefusedError
from console.models import Definition
from engine import pov
from engine.slices import EVERYTHING, Slice
from engine.split_methods.method import natural_order
from integrations.pov.periods import PERIOD, Period

_RANKS = {"begin_balance": -1, None: 0, "adjustment": 1, "end_balance": 2}


@dataclass(frozen=True)
class Entry:
    definition: Definition
    period: Period

    @property
    def name(self) -> str:
        return self.period.name

    def planned(self, rows: Slice = EVERYTHING) -> pov.Period:
        period = self.period
        return pov.Period(
            period.name, period.target, period.year, period.start, period.end, rows, str(self.definition.key)
        )


@dataclass(frozen=True)
class Calendar:
    entries: tuple[Entry, ...]

    @classmethod
    def read(cls) -> "Calendar":
        """A year starts with its beginning balance, and ends with its adjustments and then its ending balance."""
        entries = [Entry(each, definitions.read(PERIOD, each)) for each in Definition.objects.filter(kind=PERIOD.name)]
        starts = {entry.name.lower(): entry.period.start for entry in entries}
        years: dict[str, list[date]] = {}
        for entry in entries:
            if entry.period.start:
                years.setdefault(entry.period.year, []).append(entry.period.start)

        def place(entry: Entry) -> tuple[object, ...]:
            period = entry.period
            at_edge = min if period.type == "begin_balance" else max
            beside = starts.get((period.after or "").lower()) or at_edge(years.get(period.year, [date.max]))
            return period.start or beside, natural_order(period.year), _RANKS[period.type], natural_order(period.name)

        return cls(tuple(sorted(entries, key=place)))

    @cached_property
    def years(self) -> list[str]:
        return list(dict.fromkeys(entry.period.year for entry in self.entries))

    def find(self, name: str, today: date) -> Entry:
        wanted = name.strip().lower()
        if wanted in ("current", "previous"):
            return self._relative(wanted, today)
        # A renamed period keeps its old name as its target period, which is how a retry still finds it.
        found = [entry for entry in self.entries if entry.name.lower() == wanted]
        found = found or [entry for entry in self.entries if entry.period.target.lower() == wanted]
        if len(found) == 1:
            return found[0]
        if not self.entries:
            raise RefusedError(f'There is no period named "{name}". Generate a fiscal year under Periods.')
        known = f"{self.entries[0].name} to {self.entries[-1].name}"
        raise RefusedError(f'There is no period named "{name}". The periods run from {known}.')

    def between(self, first: Entry, last: Entry) -> tuple[Entry, ...]:
        start, end = self.entries.index(first), self.entries.index(last)
        if end < start:
            raise RefusedError(f"The end period, {last.name}, comes before the start period, {first.name}.")
        return self.entries[start : end + 1]

    def _relative(self, word: str, today: date) -> Entry:
        """Only periods with dates count, so January's previous period is December, not its adjustment."""
        if word == "current":
            found = [e for e in self.entries if (e.period.start or date.max) <= today <= (e.period.end or date.min)]
        else:
            ended = [entry for entry in self.entries if (entry.period.end or date.max) < today]
            # Only a period of today shows that the calendar has not simply run out.
            found = ended[-1:] if self._relative("current", today) else []
        if not found:
            missing = "holds" if word == "current" else "comes before that of"
            raise RefusedError(f"No period {missing} the run's date, {today}. Generate that year under Periods.")
        return found[0]
