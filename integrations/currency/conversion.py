"""An integration's currency conversion."""

from collections.abc import Sequence
from datetime import date
from typing import Annotated

from msgspec import Meta, structs

from console import definitions
from console.errors import RefusedError, refusing
from console.kinds import Name, Spec
from engine import currency
from engine.currency import Rates, RateType
from engine.member_syntax import check_syntax
from engine.plan import LoadPlan
from engine.rate_checks import currency_code
from integrations.currency.spec import RATE_TABLE, RateTableName
from integrations.currency.store import read_rates
from integrations.dimensions.spec import DimensionName
from integrations.dimensions.store import filled_hierarchy
from runs.runnables import AT_TURN

MAX_DECIMALS = 18


class Override(Spec, frozen=True, kw_only=True):
    rate_type: RateType
    like: str | tuple[str, ...] = ()
    members: str | tuple[str, ...] = ()

    @property
    def patterns(self) -> tuple[str, ...]:
        return (self.like,) if isinstance(self.like, str) else self.like

    @property
    def expressions(self) -> tuple[str, ...]:
        return (self.members,) if isinstance(self.members, str) else self.members


class Conversion(Spec, frozen=True, kw_only=True):
    rates: RateTableName
    column: Name
    to: str
    rate_type: RateType = "average"
    decimals: Annotated[int, Meta(ge=0, le=MAX_DECIMALS)] = 2
    amounts: tuple[str, ...] = ()  # none means all of the target's
    account_column: Name | None = None
    account_dimension: DimensionName | None = None
    overrides: tuple[Override, ...] = ()


def check_conversion(conversion: Conversion, amounts: Sequence[str], columns: Sequence[str]) -> None:
    """`columns` are the loaded ones, or none where all of the source's pass through."""
    try:
        currency_code(conversion.to)
    except ValueError as error:
        raise RefusedError(str(error), "currency.to") from None
    if not amounts:
        raise RefusedError("A currency conversion needs the target's amount columns.", "target.amounts")
    for name in conversion.amounts:
        if name not in amounts:
            raise RefusedError(f'"{name}" is not one of the amounts: {", ".join(amounts)}.', "currency.amounts")
    if conversion.column in amounts:
        raise RefusedError(f'"{conversion.column}" is an amount, not a currency.', "currency.column")
    if conversion.overrides and not conversion.account_column:
        raise RefusedError("Another rate type for some accounts needs the account column.", "currency.account_column")
    if columns and conversion.account_column not in (None, *columns):
        reason = f'"{conversion.account_column}" is not one of the columns: {", ".join(columns)}.'
        raise RefusedError(reason, "currency.account_column")
    for number, override in enumerate(conversion.overrides):
        if not (override.patterns or override.expressions):
            raise RefusedError("Name its accounts, by pattern (like) or members.", f"currency.overrides[{number}]")
        if override.expressions and not conversion.account_dimension:
            raise RefusedError("Accounts given as members need their dimension.", "currency.account_dimension")
        with refusing(f"currency.overrides[{number}]"):
            for expression in override.expressions:
                check_syntax(expression)


def conversion_plan(conversion: Conversion | None, amounts: tuple[str, ...]) -> currency.Conversion | None:
    if not conversion:
        return None
    return currency.Conversion(
        conversion.rates,
        conversion.column,
        currency_code(conversion.to),
        conversion.amounts or amounts,
        conversion.rate_type,
        conversion.decimals,
        conversion.account_column,
        conversion.account_dimension,
        tuple(currency.Override(each.rate_type, each.patterns, each.expressions) for each in conversion.overrides),
    )


def with_rates(plan: LoadPlan) -> LoadPlan:
    if not (conversion := plan.currency):
        return plan
    rates = read_rates(definitions.find(RATE_TABLE, conversion.rate_table).pk, conversion.to)
    overrides = tuple(_with_members(each, conversion.account_dimension, plan.key_date) for each in conversion.overrides)
    return structs.replace(plan, rates=Rates(rates), currency=structs.replace(conversion, overrides=overrides))


def _with_members(override: currency.Override, dimension: str | None, key_date: date | None) -> currency.Override:
    if not (override.expressions and dimension):
        return override
    hierarchy = filled_hierarchy(dimension, key_date)
    members = [name for expression in override.expressions for name in hierarchy.select(expression, "all")]
    return structs.replace(override, members=tuple(dict.fromkeys(members)))


AT_TURN.append(with_rates)
