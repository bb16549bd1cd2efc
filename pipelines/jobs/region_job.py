"""What Clear and Check share: a region of a table, by members, member functions and periods."""

from collections.abc import Mapping
from typing import Annotated, Literal, Self

from msgspec import Meta, structs

from connections.spec import ConnectionName
from console.errors import RefusedError, refusing
from console.kinds import Name
from console.references import Rename
from engine import regions
from engine.layout import check_name
from engine.member_syntax import check_syntax
from engine.regions import Region
from integrations.pov.calendar import Calendar
from integrations.pov.defaults import Circumstances
from integrations.pov.variables import ENDPERIOD, STARTPERIOD
from integrations.region_spec import MAX_COLUMNS, RegionColumn, check_region
from pipelines.jobs.job import Job, renamed_period
from pipelines.variable_text import filled, filled_or_unset, names_in


class RegionJob(Job, frozen=True, kw_only=True):
    connection: ConnectionName
    table: Name | None = None
    region: Literal["all"] | Annotated[tuple[RegionColumn, ...], Meta(max_length=MAX_COLUMNS)] = ()
    period_column: Name | None = None
    year_column: Name | None = None
    start_period: str | None = None
    end_period: str | None = None

    @property
    def columns(self) -> tuple[RegionColumn, ...]:
        return () if self.region == "all" else self.region

    @property
    def periods(self) -> tuple[str, str]:
        """A start of its own is not combined with the run's end."""
        start = self.start_period or f"${STARTPERIOD}"
        return start, self.end_period or (f"${ENDPERIOD}" if start == f"${STARTPERIOD}" else "")

    def texts(self) -> list[tuple[str, str | None]]:
        listed = [("region", text) for column in self.columns for text in (*(column.members or ()), column.function)]
        return [
            *listed,
            *(zip(("start_period", "end_period"), self.periods, strict=True) if self.period_column else ()),
        ]

    def check(self) -> None:
        check_region(self.columns, {}, "region")
        with refusing("table"):
            for part in self.table.split(".", 1) if self.table else ():
                check_name(part, "table")
        for column in self.columns:
            if not (column.members or column.function):
                raise RefusedError(f'"{column.column}" needs members or a member function.', "region")
            if column.function and not names_in(column.function):
                with refusing("region"):
                    check_syntax(column.function)
        names = [*(column.column for column in self.columns), *filter(None, (self.period_column, self.year_column))]
        if repeated := [name for name in names if names.count(name) > 1]:
            raise RefusedError(f'"{repeated[0]}" is in the region twice.', "region")
        if not self.period_column and (self.year_column or self.start_period or self.end_period):
            raise RefusedError("Periods need the column that holds them.", "period_column")
        if self.period_column and self.region == "all":
            raise RefusedError("The whole table has no period column. Leave out one of the two.", "period_column")

    def relinked(self, rename: Rename) -> Self:
        start, end = (renamed_period(period, rename) for period in (self.start_period, self.end_period))
        return structs.replace(self, start_period=start, end_period=end)

    def planned_region(self, variables: Mapping[str, str]) -> Region:
        columns = [
            regions.RegionColumn(
                each.column,
                each.members and tuple(member and filled(member, variables) for member in each.members),
                each.function and filled(each.function, variables),
                each.dimension,
            )
            for each in self.columns
        ]
        return (*columns, *self._period_columns(variables)) or "all"

    def _period_columns(self, variables: Mapping[str, str]) -> list[regions.RegionColumn]:
        if not self.period_column:
            return []
        start = filled(self.periods[0], variables)
        end = filled_or_unset(self.periods[1], variables) or start
        calendar, today = Calendar.read(), Circumstances.of(variables).today
        chosen = [entry.period for entry in calendar.between(calendar.find(start, today), calendar.find(end, today))]
        targets, years = dict.fromkeys(it.target for it in chosen), dict.fromkeys(it.year for it in chosen)
        for other in (entry.period for entry in calendar.entries):
            if other not in chosen and other.target in targets and (not self.year_column or other.year in years):
                advice = "Take one year at a time." if self.year_column else "Choose the year column too."
                raise RefusedError(f'The region would also take {other.name}, which is "{other.target}" too. {advice}')
        columns = [regions.RegionColumn(self.period_column, tuple(targets))]
        return [*columns, regions.RegionColumn(self.year_column, tuple(years))] if self.year_column else columns


def in_words(region: Region) -> str:
    """To follow "rows"."""
    return "" if region == "all" else f" where {' and '.join(map(_column_in_words, region))}"


def _column_in_words(column: regions.RegionColumn) -> str:
    if column.function:
        return f"{column.name} is in {column.function}"
    members = ["NULL" if member is None else member or "blank" for member in column.members or ()]
    more = f" or {len(members) - 12:,} more" if len(members) > 12 else ""
    return f"{column.name} is {' or '.join(members[:12])}{more}"
