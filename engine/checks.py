"""What must be true of a load before it is published."""

from decimal import Decimal
from typing import TypeAlias

from msgspec import Struct


class _Check(Struct, frozen=True, kw_only=True, tag=True):
    only_warns: bool = False


class Balance(_Check, frozen=True):
    """The amount adds up to zero for each combination of the columns."""

    amount: str
    by: tuple[str, ...] = ()
    tolerance: Decimal = Decimal(0)


class ControlTotal(_Check, frozen=True):
    amount: str
    equals: Decimal | None  # None where the run did not give the variable
    variable: str = ""
    tolerance: Decimal = Decimal(0)


class RowCount(_Check, frozen=True):
    """The load has about as many rows as the integration's last."""

    within_percent: Decimal


Check: TypeAlias = Balance | ControlTotal | RowCount


class Finding(Struct, frozen=True):
    check: Check
    has_passed: bool
    text: str


def summed_amounts(checks: tuple[Check, ...]) -> list[str]:
    return list(dict.fromkeys(check.amount for check in checks if not isinstance(check, RowCount)))


def balanced_columns(checks: tuple[Check, ...]) -> list[str]:
    return list(dict.fromkeys(name for check in checks if isinstance(check, Balance) for name in check.by))
