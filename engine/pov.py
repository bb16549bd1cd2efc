"""The point of view of a load: whose data it is, of which kind, and for which periods."""

from datetime import date

from msgspec import Struct

from engine.slices import EVERYTHING, Slice


class Period(Struct, frozen=True):
    name: str
    target: str  # how a target's period column spells it
    year: str
    start: date | None = None  # an adjustment period or a balance has no dates
    end: date | None = None
    rows: Slice = EVERYTHING  # the source rows that belong to it


class PointOfView(Struct, frozen=True):
    location: str | None = None
    category: str | None = None
    scenario: str | None = None  # how a target's scenario column spells the category
    periods: tuple[Period, ...] = ()  # disjoint, in calendar order; a source that gives no period has at most one
