"""Reads and writes the members of a dimension."""

from collections.abc import Sequence
from datetime import date, datetime
from functools import lru_cache

from django.db import connection
from django.db.models.expressions import RawSQL
from msgspec import structs

from console.errors import RefusedError
from console.history.recording import touch
from console.models import Definition
from engine.hierarchy import Hierarchy, Member
from integrations.models import DimensionMember

_COLUMNS = Member.__struct_fields__
_ABOVE = """
    with recursive above(name) as (
        select unnest(%s::text[])
        union
        select m.parent::text from above join integrations_dimensionmember m
        on m.dimension_id = %s and m.name = above.name
    )
    table above
"""


def hierarchy(name: str) -> Hierarchy:
    """As it is now."""
    if not (found := Definition.objects.filter(kind="dimension", name=name).values_list("pk", "updated_at").first()):
        raise RefusedError(f'There is no dimension named "{name}".')
    return _hierarchy(name, *found)


def filled_hierarchy(name: str, key_date: date | None = None) -> Hierarchy:
    if not (found := hierarchy(name)).members:
        raise RefusedError(f'The dimension "{name}" has no members yet. Add them, or load them in an earlier job.')
    return found.on(key_date) if key_date else found


def members_of(dimension: str, expression: str) -> list[str]:
    """A bare parent means its level 0 descendants. Raises LoadError for a member or function that does not exist."""
    return hierarchy(dimension).select(expression)


def read_members(dimension_id: int, above: Sequence[str] = ()) -> tuple[Member, ...]:
    """All of them, or every place of the members named in `above` and of all that these lie under."""
    rows = DimensionMember.objects.filter(dimension_id=dimension_id)
    if above:
        rows = rows.filter(name__in=RawSQL(_ABOVE, [list(above), dimension_id]))
    return tuple(Member(name, parent or None, *rest) for name, parent, *rest in rows.values_list(*_COLUMNS))


def replace_members(dimension_id: int, members: Sequence[Member]) -> None:
    """The caller has checked them, and holds a transaction."""
    touch(dimension_id)
    DimensionMember.objects.filter(dimension_id=dimension_id).delete()
    statement = f"copy integrations_dimensionmember (dimension_id, {', '.join(_COLUMNS)}) from stdin"
    with connection.cursor() as cursor:
        with connection.wrap_database_errors, cursor.copy(statement) as copy:
            for each in members:
                copy.write_row((dimension_id, each.name, each.parent or "", *structs.astuple(each)[2:]))
        # Until autovacuum gets to it, the tree's queries would be planned for a table of the old size.
        cursor.execute("analyze (skip_locked) integrations_dimensionmember")


@lru_cache(maxsize=4)
def _hierarchy(name: str, dimension_id: int, _changed_at: datetime) -> Hierarchy:
    return Hierarchy(name, read_members(dimension_id))
