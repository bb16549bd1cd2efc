"""Row counts and control totals."""

from collections.abc import Iterable
from decimal import MAX_PREC, Context, Decimal

from msgspec import Struct, field

_EXACT = Context(prec=MAX_PREC)  # the default context rounds at 28 digits


class Tally(Struct, frozen=True, omit_defaults=True):
    read: int = 0
    rejected: int = 0
    ignored: int = 0
    totals: dict[str, Decimal] = field(default_factory=dict)  # of the loaded rows, by amount column
    problem: str = ""  # the first row that stops these rows from loading

    @property
    def loaded(self) -> int:
        return self.read - self.rejected - self.ignored

    def __add__(self, other: "Tally") -> "Tally":
        totals = dict(self.totals)
        for name, amount in other.totals.items():
            totals[name] = _EXACT.add(totals.get(name, Decimal(0)), amount)
        return Tally(
            self.read + other.read,
            self.rejected + other.rejected,
            self.ignored + other.ignored,
            totals,
            self.problem or other.problem,
        )


def total(tallies: Iterable[Tally]) -> Tally:
    return sum(tallies, Tally())
