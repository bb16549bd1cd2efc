"""Split methods: how the members of the split dimension are dealt out to children."""

import heapq
import re
from collections import Counter
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import TypeAlias, TypeVar

from msgspec import Struct

from engine.errors import LoadError
from engine.plan import LoadPlan, Split
from engine.tally import Tally, total

MAX_CHILDREN = 10_000
MAX_MEMBERS = 200_000

T = TypeVar("T")
Member: TypeAlias = str | None
Labelled: TypeAlias = list[tuple[str, list[Member]]]


class Child(Struct, frozen=True):
    """A child load. An unsplit load has one, whose only member is None."""

    name: str
    members: tuple[Member, ...]
    tally: Tally


@dataclass(frozen=True)
class Method:
    title: str
    deal: Callable[[Split, dict[Member, int]], Labelled]  # gets each member's row count, in natural order
    max_members: int


def children_of(plan: LoadPlan, tallies: Mapping[Member, Tally]) -> list[Child]:
    """Disjoint children that together hold every member."""
    if not plan.split:
        return [Child(plan.name, (None,), total(tallies.values()))]
    check_member_count(plan.split, len(tallies))
    rows = {member: tallies[member].read for member in sorted(tallies, key=natural_order)}
    taken: Counter[str] = Counter()
    children = []
    for label, members in METHODS[plan.split.method].deal(plan.split, rows):
        name = f"{plan.name}-{label}"
        while taken[name]:  # a member may be spelled like the label of NULL
            name += "'"
        taken[name] += 1
        children.append(Child(name, tuple(members), total(tallies[member] for member in members)))
    return children


def check_member_count(split: Split, count: int) -> None:
    method = METHODS[split.method]
    if count > method.max_members:
        other = "use the Group method, or " if method.max_members < MAX_MEMBERS else ""
        raise LoadError(
            f'"{split.dimension}" has more than {method.max_members:,} members, the most that the {method.title} '
            f"method takes. Please {other}split on a column with fewer values."
        )


def member_label(member: Member) -> str:
    return "(null)" if member is None else member or "(blank)"


def natural_order(member: Member) -> tuple[bool, list[str | tuple[int, str]], str]:
    """E2 before E10, and NULL last."""
    pieces = re.split(r"([0-9]+)", (member or "").casefold())
    key = [(len(piece.lstrip("0")), piece.lstrip("0")) if odd % 2 else piece for odd, piece in enumerate(pieces)]
    return member is None, key, member or ""


def balanced(items: Sequence[T], weight: Callable[[T], int], count: int) -> list[list[T]]:
    """At most `count` non-empty groups of about equal weight. Groups and their items keep the given order."""
    groups: list[list[int]] = [[] for _ in range(min(count, len(items)))]
    lightest = [(0, number) for number in range(len(groups))]
    for position in sorted(range(len(items)), key=lambda position: -weight(items[position])):
        load, number = lightest[0]
        groups[number].append(position)
        heapq.heapreplace(lightest, (load + max(weight(items[position]), 1), number))
    return [[items[position] for position in group] for group in sorted(map(sorted, groups))]


def _single(_: Split, rows: dict[Member, int]) -> Labelled:
    return [(member_label(member), [member]) for member in rows]


def _group(split: Split, rows: dict[Member, int]) -> Labelled:
    groups = balanced(list(rows), rows.__getitem__, split.groups or 1)
    return [(f"Group{number}", members) for number, members in enumerate(groups, 1)]


METHODS = {"single": Method("Single", _single, MAX_CHILDREN), "group": Method("Group", _group, MAX_MEMBERS)}
