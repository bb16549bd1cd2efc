"""Where a target's rows came from: which integration loaded them, and for which point of view."""

from collections.abc import Iterable
from typing import Protocol

from msgspec import Struct, structs

from engine.pov import Period, PointOfView
from engine.regions import Mark
from engine.slices import EVERYTHING


class Named(Struct, frozen=True):
    name: str
    identity: str = ""


class _Known(Protocol):
    @property
    def name(self) -> str: ...

    @property
    def identity(self) -> str: ...


def same(one: _Known | None, other: _Known | None) -> bool:
    """An identity survives a renaming, and a name survives rebuilding a home from an export."""
    return bool(one and other and (one.name == other.name or (one.identity and one.identity == other.identity)))


def differ(one: _Known | None, other: _Known | None) -> bool:
    return bool(one and other) and not same(one, other)


def among(period: Period, periods: Iterable[Period]) -> bool:
    return any(same(period, each) for each in periods)


class Origin(Struct, frozen=True, omit_defaults=True):
    integration: Named
    location: Named | None = None
    category: Named | None = None
    periods: tuple[Period, ...] = ()  # none where only the rows themselves can tell
    # Whether the point of view chose the rows or fills a column. If not, it may be just a default that came along.
    is_binding: bool = False

    @classmethod
    def of(cls, integration: Named, pov: PointOfView | None, is_standard: bool, fills_column: bool) -> "Origin":
        if not pov:
            return cls(integration)
        periods = pov.periods if is_standard or not pov.source_columns else ()
        return cls(
            integration,
            Named(pov.location, pov.location_identity) if pov.location else None,
            Named(pov.category, pov.category_identity) if pov.category else None,
            tuple(structs.replace(period, rows=EVERYTHING) for period in periods),
            is_standard or fills_column,
        )

    @property
    def point_of_view(self) -> str:
        span = dict.fromkeys(period.name for period in self.periods[:1] + self.periods[-1:])
        parts = [each.name for each in (self.location, self.category) if each] + [" to ".join(span)]
        return " / ".join(filter(None, parts))


class Neighbour(Struct, frozen=True):
    """Another integration that is defined to load the same table."""

    origin: Origin  # as far as its definition says
    marks: dict[Mark, str]
    region_columns: tuple[str, ...]
    has_other_role: bool = False  # then it keeps its records in another schema
