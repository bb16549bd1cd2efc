"""Deals the members of the split dimension out to children."""

from collections import Counter
from collections.abc import Mapping

from msgspec import Struct, structs

from engine.errors import LoadError
from engine.plan import LoadPlan, Split
from engine.split_methods import METHODS
from engine.split_methods.method import MAX_MEMBERS, Member, Probe, member_label, natural_order
from engine.split_methods.periods import calendar_cuts, expected_pieces
from engine.tally import Tally, counted, total
from engine.types import ColumnType

_LISTED = 10


class Child(Struct, frozen=True):
    """A child load. An unsplit load has one, whose only member is None."""

    name: str
    members: tuple[Member, ...]
    tally: Tally


class TooManyMembersError(LoadError):
    pass


def with_prepared_split(plan: LoadPlan, probe: Probe) -> LoadPlan:
    """With the pieces of a split that is not simply by the dimension's values."""
    if not (split := plan.split):
        return plan
    if split.by_calendar and plan.pov:
        split = structs.replace(split, cuts=calendar_cuts(plan.pov, split.dimension))
    elif prepare := METHODS[split.method].prepare:
        split = prepare(plan, split, probe)
    return plan if split is plan.split else structs.replace(plan, split=split)


def with_dimension_type(plan: LoadPlan, types: Mapping[str, ColumnType | None]) -> LoadPlan:
    type_ = plan.split and types.get(plan.split.dimension)
    if not (plan.split and type_ and type_.kind in ("integer", "decimal", "float")):
        return plan
    return structs.replace(plan, split=structs.replace(plan.split, holds_numbers=True))


def children_of(plan: LoadPlan, tallies: Mapping[Member, Tally]) -> list[Child]:
    """Disjoint children that together hold every member."""
    if not (split := plan.split):
        return [Child(plan.part.name if plan.part else plan.name, (None,), total(tallies.values()))]
    check_member_count(split, len(tallies))
    tallies = {**dict.fromkeys(expected_pieces(plan, split), Tally()), **tallies}
    pieces = split.cuts.pieces if split.cuts else {}
    ordered = [*(piece for piece in pieces if piece in tallies), *sorted(tallies.keys() - pieces, key=natural_order)]
    taken: Counter[str] = Counter()
    children = []
    for label, members in METHODS[split.method].deal(split, {member: tallies[member].read for member in ordered}):
        name = f"{plan.name}-{shown_member(plan, members[0]) if split.method == 'single' else label}"
        while taken[name]:  # a member may be spelled like the label of NULL
            name += "'"
        taken[name] += 1
        children.append(Child(name, tuple(members), total(tallies.get(member, Tally()) for member in members)))
    return children


def shown_member(plan: LoadPlan, member: Member) -> str:
    split = plan.split
    hierarchy = plan.hierarchies.get(split.hierarchy or "") if split and split.qualified_names else None
    return (
        hierarchy.qualified_name(member)
        if hierarchy and member in hierarchy.originals and member
        else member_label(member)
    )


class LeftOut(Struct, frozen=True):
    """The members that no child takes."""

    ignored: int = 0  # rows that the run counts; a function's limit is a filter, and rows outside filters are not
    notices: tuple[str, ...] = ()


def left_out(plan: LoadPlan, rows: Mapping[Member, int]) -> LeftOut:
    if not (rows and (split := plan.split)):
        return LeftOut()
    notices = [f'No {split.method} takes {_listing(plan, rows)} in "{split.dimension}", so they are left out.']
    if split.method != "function":
        return LeftOut(sum(rows.values()), tuple(notices))
    known = plan.hierarchies[split.hierarchy or ""].originals
    if unknown := {member: count for member, count in rows.items() if member not in known}:
        notices.append(f'Among them, the dimension "{split.hierarchy}" lacks {_listing(plan, unknown)}.')
    return LeftOut(0, tuple(notices))


def check_member_count(split: Split, count: int) -> None:
    method = METHODS[split.method]
    if count > method.max_members:
        other = "the Group method" if method.max_members < MAX_MEMBERS else "the Range method"
        raise TooManyMembersError(
            f'"{split.dimension}" has more than {method.max_members:,} members, the most that the {method.title} '
            f"method takes. Please use {other}, or split on a column with fewer values."
        )


def _listing(plan: LoadPlan, rows: Mapping[Member, int]) -> str:
    members = [shown_member(plan, member) for member in sorted(rows, key=natural_order)[:_LISTED]]
    more = f" and {len(rows) - _LISTED:,} more" if len(rows) > _LISTED else ""
    return f"{', '.join(members)}{more} ({counted(sum(rows.values()))})"
