"""What a split method is, and the ways of ordering and balancing that methods share."""

import heapq
import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from math import ceil
from typing import Protocol, TypeAlias, TypeVar

from engine.cuts import PIECE
from engine.plan import LoadPlan, Split
from engine.slices import Slice

MAX_CHILDREN = 10_000
MAX_MEMBERS = 200_000

T = TypeVar("T")
Member: TypeAlias = str | None
Labelled: TypeAlias = list[tuple[str, list[Member]]]


class Probe(Protocol):
    """What a method can ask of the rows that the load will read."""

    def quantiles(self, column: str, count: int, within: Slice) -> list[str]:
        """Rising bounds that cut the rows into at most `count` ranges of about equal size."""

    def are_rising(self, column: str, bounds: Sequence[str]) -> bool: ...

    def rows(self, split: Split) -> dict[Member, int] | None:
        """By member; None if there are too many. Empty for a source that is read in one pass whatever its size."""

    def fine_columns(self) -> list[str]:
        """Those that are likeliest to have many values, likeliest first."""


@dataclass(frozen=True)
class Method:
    title: str
    deal: Callable[[Split, dict[Member, int]], Labelled]  # gets each member's row count, in order
    keys: tuple[str, ...] = ()  # its settings on a job card
    max_members: int = MAX_MEMBERS
    # Settles what depends on the data, such as bounds.
    prepare: Callable[[LoadPlan, Split, Probe], Split] | None = None
    # Gives the test for members that no child takes.
    leaves_out: Callable[[Split], Callable[[Member], bool] | None] = lambda _: None


def member_label(member: Member) -> str:
    return "(null)" if member is None else member.removeprefix(PIECE) or "(blank)"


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


def packed(items: Sequence[T], weight: Callable[[T], int], count: int, limit: int | None) -> list[list[T]]:
    """Balanced in `count` groups, or in as many more as keep each within the limit."""
    count = max(1, count, ceil(sum(map(weight, items)) / limit) if limit else 1)
    while True:
        groups = balanced(items, weight, count)
        if not limit or all(len(group) == 1 or sum(map(weight, group)) <= limit for group in groups):
            return groups
        count = ceil(count * 1.05)
