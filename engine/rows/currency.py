"""Converts amounts into the target currency: exactly, and then rounded once."""

import polars as pl

from engine.currency import Conversion
from engine.errors import LoadError
from engine.plan import LoadPlan
from engine.rows.arithmetic import product, rounded
from engine.rows.filtering import regex_of
from engine.rows.reader import quoted
from engine.rows.values import Values
from engine.slices import Pattern


def in_target_currency(plan: LoadPlan, columns: dict[str, Values], periods: pl.Series) -> dict[str, Values]:
    """A row that has no rate gets a fault on its currency."""
    if not (conversion := plan.currency):
        return columns
    for name in (conversion.column, *conversion.amounts, conversion.account_column or conversion.column):
        if name not in columns:
            raise LoadError(f'The currency conversion needs the column "{name}", which is not among the loaded ones.')
    currencies = columns[conversion.column]
    wanted = pl.DataFrame(
        {
            "currency": currencies.texts.cast(pl.String).str.strip_chars().str.to_uppercase(),
            "period": periods.cast(pl.String),
            "type": _rate_types(plan, conversion, columns),
        }
    )
    distinct = wanted.unique()
    answers = pl.DataFrame(
        [_rate_or_fault(plan, conversion, *each) for each in distinct.rows()],
        {"rate": pl.String, "fault": pl.String},
        orient="row",
    )
    found = wanted.join(distinct.hstack(answers), wanted.columns, "left", nulls_equal=True, maintain_order="left")
    converted = {
        name: Values(rounded(product(columns[name].sound, found["rate"]), conversion.decimals), columns[name].faults)
        for name in conversion.amounts
    }
    lacks_rate = found["fault"].is_not_null()
    arriving = pl.select(pl.when(lacks_rate).then(currencies.texts).otherwise(pl.lit(conversion.to))).to_series()
    converted[conversion.column] = Values(arriving, currencies.faults).refusing([(lacks_rate, found["fault"])])
    return columns | converted


def _rate_or_fault(
    plan: LoadPlan, conversion: Conversion, currency: str | None, period: str | None, rate_type: str
) -> tuple[str | None, str | None]:
    if currency == conversion.to:
        return "1", None
    if not currency:
        return None, "a currency is required" if currency is None else "is not a currency"
    pair = f"{quoted(currency)[1:-1]} to {conversion.to}"
    if period is None:
        return None, f"has no {rate_type} rate from {pair}, because the row has no period"
    assert plan.rates
    if (rate := getattr(plan.rates.by_period_and_source.get((period, currency)), rate_type, None)) is None:
        return None, f'has no {rate_type} rate from {pair} for {period} in the rate table "{conversion.rate_table}"'
    return f"{rate:f}", None


def _rate_types(plan: LoadPlan, conversion: Conversion, columns: dict[str, Values]) -> pl.Series:
    accounts = columns[conversion.account_column or conversion.column].texts.cast(pl.String)
    distinct = accounts.unique()
    types = pl.repeat(conversion.rate_type, len(distinct), eager=True)
    for override in reversed(conversion.overrides):
        takes = distinct.is_in(pl.Series(override.members, dtype=pl.String).implode())
        for pattern in override.patterns:
            takes |= distinct.str.contains(regex_of(Pattern("", pattern)))
        types = types.set(takes.fill_null(False), override.rate_type)
    return accounts.replace_strict(distinct, types, return_dtype=pl.String)
