"""Makes all the periods of a fiscal year at once."""

from calendar import monthrange
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from datetime import date, timedelta

from console import definitions
from console.errors import RefusedError
from integrations.pov.calendar import Calendar
from integrations.pov.periods import PERIOD, Period, Undated, check_apart

PATTERNS = {"months": "Calendar months", "445": "4-4-5 weeks", "454": "4-5-4 weeks", "544": "5-4-4 weeks"}
_MONTHS = ("Jan", "Feb", "Mar", "Apr", "May", "Jun", "Jul", "Aug", "Sep", "Oct", "Nov", "Dec")


@dataclass(frozen=True)
class FiscalYear:
    year: str
    start: date
    pattern: str = "months"
    extra_week: bool = False  # a 53rd, in the last period
    adjustment: bool = False
    balances: bool = False
    short_targets: bool = False  # Jan rather than Jan-26, for a target that has a year column
    calendar_codes: bool = False  # sources number January 1, whichever month the year starts in

    def periods(self) -> list[Period]:
        spans = list(self._months() if self.pattern == "months" else self._weeks())
        # A year of weeks may run a few days into January, and is still not named after it.
        last_year = (spans[-1][1] - timedelta(days=10)).year
        periods = [self._dated(number, *span, last_year) for number, span in enumerate(spans, 1)]
        if self.adjustment:
            periods.append(self._undated("Adj", "adjustment", last_year, "13"))
        if self.balances:
            first_year = self.start.year if self._has_calendar_codes else last_year
            periods.insert(0, self._undated("BegBalance", "begin_balance", first_year, "0"))
            periods.append(self._undated("EndBalance", "end_balance", last_year))
        return periods

    @property
    def _has_calendar_codes(self) -> bool:
        return self.calendar_codes and self.pattern == "months"

    def _months(self) -> Iterator[tuple[date, date]]:
        if self.start.day != 1:
            raise RefusedError("A year of calendar months starts on the first of a month.", "start")
        start = self.start
        for _ in range(12):
            end = start.replace(day=monthrange(start.year, start.month)[1])
            yield start, end
            start = end + timedelta(days=1)

    def _weeks(self) -> Iterator[tuple[date, date]]:
        start = self.start
        for number, weeks in enumerate(self.pattern * 4, 1):
            after = start + timedelta(weeks=int(weeks) + (self.extra_week and number == 12))
            yield start, after - timedelta(days=1)
            start = after

    def _dated(self, number: int, start: date, end: date, last_year: int) -> Period:
        is_month = self.pattern == "months"
        short = _MONTHS[start.month - 1] if is_month else f"P{number:02}"
        code, year_code = (start.month, start.year) if self._has_calendar_codes else (number, last_year)
        return Period(
            name=f"{short}-{start:%y}" if is_month else f"{short}-{self.year}",
            start=start,
            end=end,
            year=self.year,
            target_period=short if self.short_targets else None,
            source_period=(f"{code:02}", short),
            source_year=str(year_code),
        )

    def _undated(self, short: str, type_: Undated, year_code: int, *codes: str) -> Period:
        return Period(
            name=f"{short}-{self.year}",
            year=self.year,
            type=type_,
            target_period=short if self.short_targets else None,
            source_period=(*codes, short),
            source_year=str(year_code),
        )


def usual_name(start: date) -> str:
    """After the calendar year in which it ends. A year of weeks may start or end a few days off."""
    return f"FY{start + timedelta(days=350):%y}"


def first_years(today: date) -> list[FiscalYear]:
    """Calendar years that hold the current period and the previous one."""
    starts = {date(day.year, 1, 1) for day in (today, today.replace(day=1) - timedelta(days=1))}
    return [FiscalYear(usual_name(start), start) for start in sorted(starts)]


def check_new(periods: Sequence[Period]) -> None:
    existing = [entry.period for entry in Calendar.read().entries]
    if any(other.year.lower() == periods[0].year.lower() for other in existing):
        raise RefusedError(f"The year {periods[0].year} already has periods.", "year")
    for period in periods:
        with definitions.about(f'the period "{period.name}"'):
            for other in existing:
                check_apart(period, other)


def generate(year: FiscalYear) -> list[Period]:
    periods = year.periods()
    with definitions.editing():
        check_new(periods)
        definitions.save_all([(PERIOD, period) for period in periods])
    return periods


def delete_year(year: str) -> None:
    """All of its periods, or none."""
    with definitions.editing():
        for entry in reversed(Calendar.read().entries):  # an adjustment goes before the period that it follows
            if entry.period.year == year:
                definitions.delete(entry.definition)
