"""Row counts and control totals."""

from collections.abc import Iterable, Sequence
from decimal import MAX_PREC, Context, Decimal
from functools import reduce

from msgspec import Struct, field, structs

MAX_UNMAPPED = 10  # members that a problem lists
EXACT = Context(prec=MAX_PREC)  # the default context rounds at 28 digits


class Tally(Struct, frozen=True, omit_defaults=True):
    read: int = 0
    rejected: int = 0
    ignored: int = 0
    totals: dict[str, Decimal] = field(default_factory=dict)  # of the loaded rows, by amount column
    problem: str = ""  # the first row that stops these rows from loading
    unmapped: tuple[str, ...] = ()  # the first members that no rule maps; the problem ends with a list of them

    @property
    def loaded(self) -> int:
        return self.read - self.rejected - self.ignored

    def __add__(self, other: "Tally") -> "Tally":
        totals = dict(self.totals)
        for name, amount in other.totals.items():
            totals[name] = EXACT.add(totals.get(name, Decimal(0)), amount)
        first = self if self.problem else other
        return Tally(
            self.read + other.read,
            self.rejected + other.rejected,
            self.ignored + other.ignored,
            totals,
            first.problem.removesuffix(_listing(first.unmapped)),
        ).naming([*self.unmapped, *other.unmapped])

    def naming(self, unmapped: Sequence[str]) -> "Tally":
        if not unmapped:
            return self
        kept = tuple(dict.fromkeys(unmapped))[: MAX_UNMAPPED + 1]
        return structs.replace(self, problem=self.problem + _listing(kept), unmapped=kept)


def _listing(unmapped: Sequence[str]) -> str:
    more = ", and more" if len(unmapped) > MAX_UNMAPPED else ""
    return f" Unmapped: {', '.join(unmapped[:MAX_UNMAPPED])}{more}." if unmapped else ""


def exact_sum(amounts: Iterable[Decimal]) -> Decimal:
    return reduce(EXACT.add, amounts, Decimal(0))


def total(tallies: Iterable[Tally]) -> Tally:
    return sum(tallies, Tally())


def counted(count: int, noun: str = "row") -> str:
    return f"{count:,} {noun}{'s' * (count != 1)}"


def abridged(items: Sequence[object], most: int) -> str:
    return ", ".join(map(str, items[:most])) + (f" and {len(items) - most:,} more" if len(items) > most else "")
