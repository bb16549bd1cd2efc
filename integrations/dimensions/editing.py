"""Changes single members. Each change is checked against the whole hierarchy, as a load of members is."""

from django.db import transaction
from msgspec import structs

from console.errors import RefusedError
from console.history.recording import touch
from engine.errors import EntryError
from engine.hierarchy import Hierarchy, Member
from engine.hierarchy_checks import check_members
from integrations.dimensions.store import read_members
from integrations.models import DimensionMember


@transaction.atomic
def save_member(dimension_id: int, member: Member, replacing: DimensionMember | None = None) -> DimensionMember:
    """A new name is passed on to the member's children, and to the places that share it."""
    touch(dimension_id)
    rows = DimensionMember.objects.filter(dimension_id=dimension_id)
    old = _as_it_is_now(replacing) if replacing else None
    renamed = {old.name: member.name} if old and not old.shared else {}
    others = [
        structs.replace(_under(each, renamed), name=renamed.get(each.name, each.name))
        for each in read_members(dimension_id)
        if not (old and (each.name, each.parent or "") == (old.name, old.parent))
    ]
    try:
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
    rows = DimensionMember.objects.filter(dimension_id=member.dimension_id)
    places = list(rows.values_list("pk", "name", "parent", "shared"))
    originals = tuple(Member(name, parent) for _, name, parent, shared in places if not shared)
    branch = set(Hierarchy("", originals).branch(member.name))
    return {
        pk: shared for pk, name, parent, shared in places if pk != member.pk and not branch.isdisjoint((name, parent))
    }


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
