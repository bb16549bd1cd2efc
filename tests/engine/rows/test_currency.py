from decimal import ROUND_HALF_UP, Context, Decimal

import polars as pl
from hypothesis import example, given, settings
from hypothesis import strategies as st

from engine.currency import Conversion, Rate, Rates
from engine.plan import LoadPlan
from engine.rows.currency import in_target_currency
from engine.rows.values import Values

WIDE = Context(prec=200)


def numbers(least, digits, decimals):
    whole = st.integers(1, digits).flatmap(lambda size: st.integers(least * 10**size or 1, 10**size))
    return st.builds(lambda digits, scale: Decimal(digits).scaleb(-scale, WIDE), whole, st.integers(0, decimals))


@settings(derandomize=True, database=None, max_examples=150, deadline=None)
@given(st.lists(st.tuples(numbers(-1, 30, 6), numbers(0, 12, 18)), min_size=1, max_size=4), st.integers(0, 6))
@example([(Decimal("2.01"), Decimal("0.5")), (Decimal("-2.01"), Decimal("0.5")), (Decimal("-0.001"), Decimal(1))], 2)
@example([(Decimal("0.0089"), Decimal("0.5"))], 2)  # rounded twice, 0.00445 would become 0.01
def test_a_conversion_is_the_exact_product_rounded_half_up(rows, decimals):
    periods = [f"P{number}" for number in range(len(rows))]
    rates = tuple(Rate(period, "SEK", "EUR", rate) for period, (_, rate) in zip(periods, rows, strict=True))
    conversion = Conversion("Actual", "currency", "EUR", ("amount",), decimals=decimals)
    plan = LoadPlan("Load", None, None, "append", currency=conversion, rates=Rates(rates))
    columns = {
        "currency": Values(pl.Series(["SEK"] * len(rows))),
        "amount": Values(pl.Series([f"{amount:f}" for amount, _ in rows])),
    }
    converted = in_target_currency(plan, columns, pl.Series(periods))
    unit = Decimal(1).scaleb(-decimals)
    expected = [WIDE.multiply(amount, rate).quantize(unit, ROUND_HALF_UP, WIDE) for amount, rate in rows]
    assert [*map(Decimal, converted["amount"].texts)] == expected
    assert converted["currency"].faults is None
