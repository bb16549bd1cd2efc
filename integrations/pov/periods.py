"""A period of the calendar that all integrations share."""

import re
from collections.abc import Callable
from datetime import date
from typing import Annotated, Literal

from django.db.models import Q
from msgspec import structs

from console import definitions
from console.errors import RefusedError
from console.kinds import Kind, Name, Spec, refers_to, register
from console.models import Definition
from engine.slices import Codes
from integrations.currency.store import rename_period
from integrations.models import PovLock

RELATIVE = {"current": "Current period", "previous": "Previous period"}
Undated = Literal["adjustment", "begin_balance", "end_balance"]
UNDATED: dict[Undated, str] = {
    "adjustment": "Adjustment",
    "begin_balance": "Beginning balance",
    "end_balance": "Ending balance",
}


class Period(Spec, frozen=True, kw_only=True):
    name: Name
    start: date | None = None
    end: date | None = None
    year: Name
    type: Undated | None = None
    after: Annotated[str, refers_to("period")] | None = None  # an adjustment's place; by default its year's end
    target_period: Name | None = None
    source_period: Name | tuple[Name, ...] = ()
    source_year: Name | None = None

    @property
    def target(self) -> str:
        return self.target_period or self.name

    @property
    def type_title(self) -> str:
        return UNDATED[self.type] if self.type else ""

    @property
    def source_periods(self) -> tuple[str, ...]:
        return (self.source_period,) if isinstance(self.source_period, str) else self.source_period

    @property
    def codes(self) -> set[str]:
        """By which a source may give this period."""
        return _plain(self.name, *self.source_periods)

    @property
    def year_codes(self) -> set[str]:
        return _plain(self.year, self.source_year or "")


def renamed(period: str | None, rename: Callable[[str, str], str]) -> str | None:
    """For a key that takes a period's name, but also "current" and "previous"."""
    return rename("period", period) if period and period.strip().lower() not in RELATIVE else period


def _plain(*codes: str) -> set[str]:
    return {plain for code in codes if (plain := Codes.plain(code)) is not None}


def _prepared(period: Period, previous: Period | None) -> Period:
    if period.name.lower() in RELATIVE or period.name.startswith("$"):
        raise RefusedError('A period\'s name cannot be "current" or "previous", or start with $.', "name")
    if bool(period.start) != bool(period.end):
        raise RefusedError("A period has both a start and an end, or neither.", "end" if period.start else "start")
    if period.start and period.end:
        if period.end < period.start:
            raise RefusedError("A period cannot end before it starts.", "end")
        if period.end == date.max:
            raise RefusedError("A period must end before 9999-12-31.", "end")
        if period.type:
            raise RefusedError("An adjustment period or a balance has no dates.", "type")
    elif not period.type:
        period = structs.replace(period, type=_type_by_name(period.name))
    if period.after and period.type != "adjustment":
        raise RefusedError("Only an adjustment period is placed after another.", "after")
    if previous:
        if previous.name != period.name and not previous.target_period and not period.target_period:
            # Targets hold its rows under the old name, and locks and Replace must still find them.
            period = structs.replace(period, target_period=previous.name)
        _keep_what_is_locked(period, previous)
    return period


def _type_by_name(name: str) -> Undated:
    if re.search(r"(?i)beg(in|inning)?[ _]?bal", name):
        return "begin_balance"
    return "end_balance" if re.search(r"(?i)end(ing)?[ _]?bal", name) else "adjustment"


def _keep_what_is_locked(period: Period, previous: Period) -> None:
    kept = {"target_period": "target", "year": "year", "start": "start", "end": "end"}
    changed = [key for key, name in kept.items() if getattr(period, name) != getattr(previous, name)]
    if changed and (lock := PovLock.objects.filter(period__name=previous.name).first()):
        raise RefusedError(f"This tells which rows are locked ({lock}). Unlock the period to change it.", changed[0])


def _check_in_calendar(period: Period) -> None:
    years = [period.year, period.source_year or period.year]
    near = Q(name__iexact=period.name)
    for year in years:
        near |= Q(body__year__iexact=year) | Q(body__source_year__iexact=year)
    if period.start:
        near |= Q(body__start__lte=str(period.end), body__end__gte=str(period.start))
    for definition in Definition.objects.filter(near, kind=PERIOD.name).exclude(name=period.name):
        check_apart(period, definitions.read(PERIOD, definition))
    if period.after:
        followed = definitions.get(PERIOD, period.after)
        if not followed.start or followed.year != period.year:
            raise RefusedError(f'"{followed.name}" is not a period with dates in the year {period.year}.', "after")


def check_apart(period: Period, other: Period) -> None:
    if period.name.lower() == other.name.lower():
        raise RefusedError(f'Another period is already named "{other.name}".', "name")
    if period.start and period.end and other.start and other.end:  # noqa: SIM102
        if period.start <= other.end and other.start <= period.end:
            raise RefusedError(f'It overlaps "{other.name}", which runs from {other.start} to {other.end}.', "start")
    if period.year_codes & other.year_codes and (shared := period.codes & other.codes):
        raise RefusedError(f'"{other.name}" has the code {min(shared) or 0} in the same year.', "source_period")


PERIOD = register(
    Kind(
        "period", "periods", Period, prepare=_prepared, check=_check_in_calendar, any_case=True, on_rename=rename_period
    )
)
