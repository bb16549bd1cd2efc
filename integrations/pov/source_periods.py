"""Which of a source's rows belong to which periods."""

from collections import Counter
from collections.abc import Sequence

from console.errors import RefusedError
from engine import pov
from engine.slices import EVERYTHING, And, Codes, Days, Members, Not, Or, Slice
from integrations.pov.calendar import Calendar, Entry
from integrations.source_spec import Source

PERIOD_KEYS = ("period_column", "period_code_column", "year_code_column")


def gives_periods(source: Source) -> bool:
    return bool(source.period_column or source.period_code_column)


def check_period_columns(source: Source) -> None:
    if source.period_column and source.period_code_column:
        raise RefusedError("A source gives its period by a date or by codes, not both.", "source.period_code_column")
    if source.year_code_column and not source.period_code_column:
        raise RefusedError("A year code column needs a period code column.", "source.year_code_column")


def planned_periods(source: Source, calendar: Calendar, entries: Sequence[Entry]) -> tuple[pov.Period, ...]:
    """A period without dates is left out for a source that gives dates, since none of its rows can be there."""
    if column := source.period_column:
        spans = ((entry, entry.period.start, entry.period.end) for entry in entries)
        return tuple(entry.planned(Days(column, start, end)) for entry, start, end in spans if start and end)
    if not (column := source.period_code_column):
        return tuple(entry.planned() for entry in entries)
    if years := source.year_code_column:
        return tuple(
            entry.planned(And((_codes(years, entry.period.year_codes), _codes(column, entry.period.codes))))
            for entry in entries
        )
    shared = _shared_codes(calendar)
    return tuple(entry.planned(_codes(column, entry.period.codes - shared)) for entry in entries)


def rows_to_read(source: Source, calendar: Calendar, periods: Sequence[pov.Period]) -> Slice:
    """All but the rows that are known to be of other periods. One that has no period is read, to be reported."""
    first, last = periods[0].start, periods[-1].end
    if source.period_column and first and last:
        return Or((Days(source.period_column, first, last), Members(source.period_column, (None,))))
    if not (column := source.period_code_column):
        return EVERYTHING
    chosen = {period.name for period in periods}
    others = [entry.period for entry in calendar.entries if entry.name not in chosen]
    if not (year_column := source.year_code_column):
        return Not(_codes(column, {code for period in others for code in period.codes} - _shared_codes(calendar)))
    years: dict[frozenset[str], set[str]] = {}
    for period in others:
        years.setdefault(frozenset(period.year_codes), set()).update(period.codes)
    return Not(Or(tuple(And((_codes(year_column, set(year)), _codes(column, codes))) for year, codes in years.items())))


def _shared_codes(calendar: Calendar) -> set[str]:
    """Those that say nothing without the year, such as 01 in a calendar of several years."""
    counts = Counter(code for entry in calendar.entries for code in entry.period.codes)
    return {code for code, count in counts.items() if count > 1}


def _codes(column: str, codes: set[str]) -> Codes:
    return Codes(column, tuple(sorted(codes)))
