"""The parts of a tree that a page asks for. None of them reads the whole dimension."""

from dataclasses import dataclass

from django.db.models import Exists, OuterRef, Q, QuerySet

from engine.member_syntax import qualified, written
from integrations.models import DimensionMember

PAGE_SIZE = 100
MAX_ANCESTORS_SHOWN = 12


@dataclass(frozen=True)
class Nodes:
    members: list[DimensionMember]
    more_after: int | None  # the id after which the next page starts


def children(dimension_id: int, parent: str, after: int = 0) -> Nodes:
    return _page(_members(dimension_id).filter(parent=parent, pk__gt=after))


def found(dimension_id: int, search: str, after: int = 0) -> Nodes:
    """The member of just that name comes first, however many others hold it."""
    members = _members(dimension_id)
    others = members.filter(Q(name__icontains=search) | Q(alias__icontains=search), pk__gt=after).exclude(name=search)
    page = _page(others)
    return page if after else Nodes([*members.filter(name=search)[:PAGE_SIZE], *page.members], page.more_after)


def parents_among(dimension_id: int, members: list[DimensionMember]) -> set[str]:
    below = _members(dimension_id).filter(parent=OuterRef("name"))
    chosen = _members(dimension_id).filter(Exists(below), pk__in=[each.pk for each in members if not each.shared])
    return set(chosen.order_by().values_list("name", flat=True))


def nearest_ancestors(member: DimensionMember) -> list[DimensionMember]:
    """From the highest down to its parent."""
    query = """
        with recursive above as (
            select id, name, parent, 1 as distance from integrations_dimensionmember
            where dimension_id = %(dimension)s and name = %(parent)s and not shared
            union all
            select m.id, m.name, m.parent, distance + 1 from above join integrations_dimensionmember m
            on m.dimension_id = %(dimension)s and m.name = above.parent and not m.shared where distance < %(most)s
        )
        select id, name, parent from above order by distance desc"""
    values = {"dimension": member.dimension_id, "parent": member.parent, "most": MAX_ANCESTORS_SHOWN}
    return list(DimensionMember.objects.raw(query, values))


def reference(member: DimensionMember) -> str:
    """How a filter names this place in the tree."""
    return qualified(member.parent, member.name) if member.shared else written(member.name)


def _members(dimension_id: int) -> QuerySet[DimensionMember]:
    return DimensionMember.objects.filter(dimension_id=dimension_id)


def _page(members: QuerySet[DimensionMember]) -> Nodes:
    listed = list(members[: PAGE_SIZE + 1])
    return Nodes(listed[:PAGE_SIZE], listed[PAGE_SIZE - 1].pk if len(listed) > PAGE_SIZE else None)
