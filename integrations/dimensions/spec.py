"""A dimension: a named hierarchy of members."""

from datetime import date
from typing import Annotated

from msgspec import structs

from console.errors import RefusedError
from console.kinds import Bulk, Kind, Name, Spec, refers_to, register
from engine import hierarchy
from engine.errors import EntryError
from engine.hierarchy_checks import check_members
from integrations.dimensions.store import read_members, replace_members

DimensionName = Annotated[str, refers_to("dimension")]


class Member(Spec, frozen=True, kw_only=True):
    name: Name
    parent: str | None = None
    alias: str = ""
    shared: bool = False
    calculated: bool = False
    valid_from: date | None = None
    valid_to: date | None = None


class Dimension(Spec, frozen=True, kw_only=True):
    name: Name
    description: str = ""
    members: tuple[Member, ...] | None = None  # None keeps the stored ones


def _store(dimension_id: int, dimension: Dimension) -> None:
    if dimension.members is None:
        return
    members = [
        hierarchy.Member(each.name, each.parent or None, *structs.astuple(each)[2:]) for each in dimension.members
    ]
    if tuple(members) == read_members(dimension_id):
        return
    try:
        check_members(members)
    except EntryError as error:
        raise RefusedError(str(error), f"members[{error.at_fault[-1]}]") from None
    replace_members(dimension_id, members)


def _read(dimension_id: int) -> tuple[Member, ...] | None:
    members = tuple(Member(**structs.asdict(each)) for each in read_members(dimension_id))
    return members or None


DIMENSION = register(Kind("dimension", "dimensions", Dimension, bulk=Bulk("members", _store, _read)))
