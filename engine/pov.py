"""The point of view of a load: whose data it is, of which kind, and for which periods."""

from collections.abc import Mapping
from datetime import date

from msgspec import Struct

from engine.errors import LoadError
from engine.slices import EVERYTHING, Slice
from engine.types import ColumnType


class Period(Struct, frozen=True):
    name: str
    target: str  # how a target's period column spells it
    year: str
    start: date | None = None  # an adjustment period or a balance has no dates
    end: date | None = None
    rows: Slice = EVERYTHING  # the source rows that belong to it
    identity: str = ""  # unlike its name, it survives a renaming


class PointOfView(Struct, frozen=True):
    location: str | None = None
    category: str | None = None
    scenario: str | None = None  # how a target's scenario column spells the category
    periods: tuple[Period, ...] = ()  # disjoint, in calendar order; a source that gives no period has at most one
    # The source gives each row's period by a date, or by a code and perhaps the year's code, or not at all.
    date_column: str | None = None
    code_column: str | None = None
    year_column: str | None = None
    location_identity: str = ""
    category_identity: str = ""

    @property
    def source_columns(self) -> list[str]:
        return [column for column in (self.date_column, self.code_column, self.year_column) if column]


class Lock(Struct, frozen=True):
    """A closed point of view, whose rows nothing may change."""

    location: str
    category: str
    scenario: str
    period: Period
    location_identity: str = ""
    category_identity: str = ""


def check_date_column(pov: PointOfView | None, source: Mapping[str, ColumnType | None]) -> None:
    """A database would compare any other type with the periods' dates as text, or as numbers."""
    found = source.get(pov.date_column) if pov and pov.date_column else None
    if pov and found and found.kind not in ("date", "timestamp", "timestamptz"):
        raise LoadError(
            f'The period column "{pov.date_column}" is of type {found.sql}, not a date or a timestamp. '
            "If it holds codes, choose it as the period code column (period_code_column)."
        )
