"""A target's marked columns and clear region, as a definition gives them."""

from collections.abc import Mapping, Sequence
from typing import Annotated, Literal, TypeAlias

from msgspec import Meta, structs

from console.errors import RefusedError
from console.kinds import Name, Spec
from engine import regions
from engine.errors import LoadError
from engine.regions import Mark, Marks, Region
from integrations.column_spec import Column
from integrations.dimensions.spec import DimensionName
from integrations.dimensions.store import members_of

MARK_LABELS: dict[Mark, str] = {mark: mark.replace("_", " ").capitalize() for mark in regions.MARKS}
MAX_COLUMNS = 20
_NATURAL_MARKS: dict[str, Mark] = {"$PERIOD": "period", "$YEAR": "year", "$CATEGORY": "scenario"}


class RegionColumn(Spec, frozen=True, kw_only=True):
    """With neither members nor a function it means what its bare name does: the values that the load holds."""

    column: Name
    members: Annotated[tuple[str | None, ...], Meta(min_length=1)] | None = None
    function: Annotated[str, Meta(min_length=1)] | None = None
    dimension: DimensionName | None = None


ClearRegion: TypeAlias = Literal["all"] | Annotated[tuple[str | RegionColumn, ...], Meta(max_length=MAX_COLUMNS)]


def entries(region: ClearRegion) -> list[RegionColumn]:
    return [] if region == "all" else [RegionColumn(column=it) if isinstance(it, str) else it for it in region]


def natural_marks(columns: Sequence[Column]) -> dict[Mark, str]:
    return {_NATURAL_MARKS[column.value]: column.name for column in reversed(columns) if column.value in _NATURAL_MARKS}


def all_marks(marks: Marks, columns: Sequence[Column]) -> dict[Mark, str]:
    found = {mark: name for mark, name in natural_marks(columns).items() if name not in marks.values()} | dict(marks)
    return {mark: found[mark] for mark in regions.MARKS if mark in found}


def check_region(region: ClearRegion, dimensions: Mapping[str, str], field: str) -> None:
    """`dimensions` are those that the columns are validated against, which a member function reads by default."""
    for position, entry in enumerate(entries(region)):
        where = f"{field}[{position}]"
        if entry.members and entry.function:
            raise RefusedError(f'"{entry.column}" takes either members or a member function.', where)
        if entry.function and not (entry.dimension or dimensions.get(entry.column)):
            raise RefusedError(f'The member function of "{entry.column}" needs a dimension.', where)
        if entry.dimension and not entry.function:
            raise RefusedError(f'"{entry.column}" has a dimension, but no member function to read it.', where)


def region_plan(region: ClearRegion, dimensions: Mapping[str, str]) -> Region:
    if region == "all":
        return "all"
    return tuple(
        regions.RegionColumn(
            it.column, it.members, it.function, it.function and (it.dimension or dimensions[it.column])
        )
        for it in entries(region)
    )


def with_members(region: Region) -> Region:
    """Resolves its member functions against the hierarchies as they are now."""
    return "all" if region == "all" else tuple(map(_resolved, region))


def _resolved(column: regions.RegionColumn) -> regions.RegionColumn:
    if not (column.function and column.dimension):
        return column
    try:
        return structs.replace(column, members=tuple(members_of(column.dimension, column.function)))
    except LoadError as error:
        raise LoadError(f'In the clear region\'s column "{column.name}": {error}') from None
