"""What makes a list of members a hierarchy. The list may be in any order."""

from collections.abc import Sequence
from graphlib import CycleError, TopologicalSorter
from itertools import pairwise

from engine.errors import EntryError
from engine.hierarchy import Member

MAX_MEMBERS = 500_000
MAX_NAME_CHARACTERS = 200
_NAMED_IN_A_CYCLE = 8


def check_count(count: int) -> None:
    if count > MAX_MEMBERS:
        raise EntryError(f"A dimension can have at most {MAX_MEMBERS:,} members.", MAX_MEMBERS)


def check_members(members: Sequence[Member]) -> None:
    check_count(len(members))
    originals: dict[str, int] = {}
    places: dict[tuple[str, str | None], int] = {}
    for at, member in enumerate(members):
        _check_texts(member, at)
        if member.valid_from and member.valid_to and member.valid_to < member.valid_from:
            raise EntryError(f'The validity of "{member.name}" ends before it starts.', at)
        if (first := places.setdefault((member.name, member.parent), at)) != at:
            where = "at the top" if member.parent is None else f'under "{member.parent}"'
            raise EntryError(f'The member "{member.name}" is a duplicate: it is {where} twice.', first, at)
        if not member.shared and (first := originals.setdefault(member.name, at)) != at:
            reason = f'The member "{member.name}" is a duplicate. To give it a second parent, mark that one as shared.'
            raise EntryError(reason, first, at)
    for at, member in enumerate(members):
        if member.parent is not None and member.parent not in originals:
            raise EntryError(f'The member "{member.name}" has the unknown parent "{member.parent}".', at)
        if member.shared and member.name not in originals:
            raise EntryError(f'The shared member "{member.name}" has no original: one that is not shared.', at)
        if member.shared and member.parent is None:
            raise EntryError(f'The shared member "{member.name}" needs a parent.', at)
        if member.shared and member.calculated and not members[originals[member.name]].calculated:
            raise EntryError(f'The shared member "{member.name}" is calculated, but its original is not.', at)
    _check_for_cycles(members, places)


def _check_texts(member: Member, at: int) -> None:
    if not member.name:
        raise EntryError("A member needs a name.", at)
    if max(len(member.name), len(member.alias), len(member.parent or "")) > MAX_NAME_CHARACTERS:
        reason = f'"{member.name[:40]}" has a name, parent or alias of more than {MAX_NAME_CHARACTERS} characters.'
        raise EntryError(reason, at)
    if member.name != member.name.strip() or len(member.name.splitlines()) > 1:
        raise EntryError(f'The name "{member.name}" holds a line break, or starts or ends with a space.', at)
    if "\0" in member.name + member.alias:
        raise EntryError("A member holds a NUL character, which PostgreSQL cannot store.", at)


def _check_for_cycles(members: Sequence[Member], places: dict[tuple[str, str | None], int]) -> None:
    parents = {member.parent for member in members}
    order: TopologicalSorter[str] = TopologicalSorter()
    for member in members:
        if member.parent is not None and member.name in parents:
            order.add(member.parent, member.name)
    try:
        order.prepare()
    except CycleError as error:
        cycle: list[str] = error.args[1]  # each is a child of the next
        named = [f'"{name}"' for name in cycle]
        if len(named) > _NAMED_IN_A_CYCLE:
            named[_NAMED_IN_A_CYCLE - 2 : -1] = [f"{len(named) - _NAMED_IN_A_CYCLE + 1:,} more"]
        at_fault = sorted(places[place] for place in pairwise(cycle))
        raise EntryError(f"The members form a cycle: {' is under '.join(named)}.", *at_fault) from None
