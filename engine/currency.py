"""A load's currency conversion, and the exchange rates that it works with."""

from decimal import Decimal
from functools import cached_property
from typing import Literal

from msgspec import Struct

RateType = Literal["average", "ending"]


class Rate(Struct, frozen=True, array_like=True, gc=False):
    """What one unit of the source currency is worth in the target currency."""

    period: str
    source: str
    target: str
    average: Decimal | None = None
    ending: Decimal | None = None

    @property
    def key(self) -> tuple[str, str, str]:
        return self.period, self.source, self.target

    def updated_by(self, other: "Rate") -> "Rate":
        """Keeps a rate type that the other lacks."""
        return Rate(*self.key, other.average or self.average, other.ending or self.ending)

    def __str__(self) -> str:
        return f"{self.source} to {self.target} for {self.period}"


class Rates(Struct, frozen=True, dict=True):
    """Those into one target currency."""

    rates: tuple[Rate, ...]

    @cached_property
    def by_period_and_source(self) -> dict[tuple[str, str], Rate]:
        return {(rate.period, rate.source): rate for rate in self.rates}


class Override(Struct, frozen=True):
    """Another rate type for the accounts that match a pattern or are among some members."""

    rate_type: RateType
    patterns: tuple[str, ...] = ()
    expressions: tuple[str, ...] = ()  # in the conversion's account dimension
    members: tuple[str, ...] = ()  # that those name, from the load's turn on


class Conversion(Struct, frozen=True):
    rate_table: str
    column: str
    to: str
    amounts: tuple[str, ...]
    rate_type: RateType = "average"
    decimals: int = 2
    account_column: str | None = None
    account_dimension: str | None = None
    overrides: tuple[Override, ...] = ()  # the first that takes an account wins
