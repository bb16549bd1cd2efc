"""Splits whose children are not sets of values, but periods or ranges. Each piece then stands in for a member."""

from collections.abc import Iterator, Sequence
from itertools import pairwise

from msgspec import Struct

from engine.slices import And, Members, Not, Or, Range, Slice, columns_of

PIECE = "\x1f"  # starts the name of a piece, which tells it from a value of the split dimension


class Choice(Struct, frozen=True):
    """Finds a row's piece: the first test that it passes decides. None stands for its value of the dimension."""

    cases: tuple[tuple[Slice, "Choice | str | None"], ...]
    otherwise: "Choice | str | None"

    def tests(self) -> Iterator[Slice]:
        for test, _ in self.cases:
            yield test
        for branch in (*(branch for _, branch in self.cases), self.otherwise):
            if isinstance(branch, Choice):
                yield from branch.tests()


class Cuts(Struct, frozen=True):
    """The same pieces in two forms: one to name a row's piece quickly, and one to select a piece's rows."""

    choice: Choice
    pieces: dict[str, Slice]  # disjoint, in order

    @property
    def columns(self) -> list[str]:
        return columns_of(And(tuple(self.choice.tests())))


def named_cuts(slices: dict[str, Slice], rest: str) -> Cuts:
    pieces = {PIECE + name: rows for name, rows in slices.items()}
    choice = Choice(tuple((rows, piece) for piece, rows in pieces.items()), PIECE + rest)
    return Cuts(choice, pieces | {PIECE + rest: Not(Or(tuple(slices.values())))})


def range_cuts(column: str, bounds: Sequence[str], prefix: str = "") -> Cuts:
    """Up to the first bound, with NULL; above each and up to the next; and above the last."""
    missing = Members(column, (None,))
    pieces: dict[str, Slice] = {}
    for low, high in pairwise([None, *bounds, None]):
        above, below = "" if low is None else f"{low} < ", "" if high is None else f" ≤ {high}"
        rows = Range(column, low, high, includes_low=False)
        name = f"{above}{column}{below}" if bounds else f"any {column}"
        pieces[PIECE + prefix + name] = Or((missing, rows)) if low is None else rows
    names = list(pieces)

    def halved(first: int, last: int) -> Choice | str:
        if first == last:
            return names[first]
        middle = (first + last) // 2
        return Choice(((Range(column, high=bounds[middle]), halved(first, middle)),), halved(middle + 1, last))

    return Cuts(Choice(((missing, names[0]),), halved(0, len(bounds))), pieces)
