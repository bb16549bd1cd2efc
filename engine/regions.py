"""What a target's columns mean, and the regions of it that can be cleared."""

from collections.abc import Mapping
from typing import Literal, TypeAlias, get_args

from msgspec import Struct

Mark = Literal["entity", "scenario", "version", "year", "period", "data_source"]
MARKS: tuple[Mark, ...] = get_args(Mark)
Marks: TypeAlias = Mapping[Mark, str]  # the column that has each meaning


class RegionColumn(Struct, frozen=True, omit_defaults=True):
    """A column's part in a region: fixed members, those of a member function, or else the values that a load holds."""

    name: str
    members: tuple[str | None, ...] | None = None  # None among them stands for NULL
    function: str | None = None  # it gives `members` when the job's turn comes
    dimension: str | None = None  # that the function reads

    @property
    def is_derived(self) -> bool:
        return self.members is None and self.function is None


# A region without derived columns needs no load, and so can be cleared alone.
Region: TypeAlias = Literal["all"] | tuple[RegionColumn, ...]


def default_region(marks: Marks) -> tuple[RegionColumn, ...]:
    return tuple(map(RegionColumn, dict.fromkeys(marks[mark] for mark in MARKS if mark in marks)))


def region_columns(region: Region) -> list[str]:
    return [] if region == "all" else [column.name for column in region]


def derived_columns(region: Region) -> list[str]:
    return [] if region == "all" else [column.name for column in region if column.is_derived]
