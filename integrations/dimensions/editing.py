"""Changes single members. Each change gets the checks of a load of members, on the places that it can affect."""

from django.db import connection, transaction
from msgspec import structs

from console.errors import RefusedError
from console.history.recording import touch
from engine.errors import EntryError
from engine.hierarchy import Member
from engine.hierarchy_checks import check_count, check_members
from integrations.dimensions.store import read_members
from integrations.models import DimensionMember

_GOING_WITH = """
    with recursive branch(name) as (
        select %(name)s::text
        union all
        select m.name::text from branch join integrations_dimensionmember m
        on m.dimension_id = %(dimension)s and m.parent = branch.name and not m.shared
    )
    select id, shared from integrations_dimensionmember
    where dimension_id = %(dimension)s and name in (table branch) and id <> %(id)s
    union
    select id, shared from integrations_dimensionmember where dimension_id = %(dimension)s and parent in (table branch)
"""


@transaction.atomic
def save_member(dimension_id: int, member: Member, replacing: DimensionMember | None = None) -> DimensionMember:
    """A new name is passed on to the member's children, and to the places that share it."""
    touch(dimension_id)
    rows = DimensionMember.objects.filter(dimension_id=dimension_id)
    old = _as_it_is_now(replacing) if replacing else None
    renamed = {old.name: member.name} if old and not old.shared else {}
    if old and member.shared and not old.shared:  # its children join those of another member
        affected = read_members(dimension_id)
    else:
        affected = read_members(dimension_id, above=[member.name, member.parent or "", old.name if old else ""])
    others = [
        structs.replace(_under(each, renamed), name=renamed.get(each.name, each.name))
        for each in affected
        if not (old and (each.name, each.parent or "") == (old.name, old.parent))
    ]
    try:
        if not old:
            check_count(rows.count() + 1)
        check_members([*others, _under(member, renamed)])
    except EntryError as error:
        raise RefusedError(str(error)) from None
    for old_name, new_name in renamed.items():
        if old_name != new_name:
            rows.filter(name=old_name).update(name=new_name)
            rows.filter(parent=old_name).update(parent=new_name)
    values = structs.asdict(member) | {"parent": member.parent or ""}
    saved = DimensionMember(pk=old.pk if old else None, dimension_id=dimension_id, **values)
    saved.save()
    return saved


def going_with(member: DimensionMember) -> dict[int, bool]:
    """The ids of its branch and of the places that share any of that, each with whether it is shared."""
    if member.shared:
        return {}
    with connection.cursor() as cursor:
        cursor.execute(_GOING_WITH, {"dimension": member.dimension_id, "name": member.name, "id": member.pk})
        return dict(cursor.fetchall())


@transaction.atomic
def delete_member(member: DimensionMember) -> None:
    touch(member.dimension_id)
    DimensionMember.objects.filter(pk__in=[member.pk, *going_with(_as_it_is_now(member))]).delete()


def _under(member: Member, renamed: dict[str, str]) -> Member:
    return structs.replace(member, parent=renamed.get(member.parent or "", member.parent))


def _as_it_is_now(member: DimensionMember) -> DimensionMember:
    if not (found := DimensionMember.objects.filter(pk=member.pk).first()):
        raise RefusedError("The member has just been deleted or loaded anew. Reload the page.")
    return found
