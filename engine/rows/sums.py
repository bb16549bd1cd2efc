"""Exact sums of plain numbers."""

from collections.abc import Iterator, Sequence
from decimal import Decimal
from typing import Any, cast

import polars as pl

from engine.tally import exact_sum

_SAFE_DIGITS = 30  # of the 38 that Polars has, which leaves room for adding up a package


def sums_by(groups: pl.Series, columns: Sequence[pl.Series]) -> Iterator[tuple[Any, int, Sequence[Decimal]]]:
    """Each group in order of appearance, with its row count and the sum of each column."""
    addends = {str(number): _addends(column) for number, column in enumerate(columns)}
    summed = (
        pl.DataFrame({"group": groups, **addends})
        .group_by("group", maintain_order=True)
        .agg(pl.len(), *(pl.sum(name) if each.dtype.is_decimal() else pl.col(name) for name, each in addends.items()))
    )
    totals = [
        summed[name].to_list() if each.dtype.is_decimal() else [_long_sum(texts) for texts in summed[name].to_list()]
        for name, each in addends.items()
    ]
    by_group = zip(*totals, strict=True) if totals else [()] * summed.height
    return zip(summed["group"].to_list(), summed["len"].to_list(), by_group, strict=True)


def digits(numbers: pl.Series) -> tuple[int, int]:
    """The most characters that any of these has before its point, and after it."""
    lengths = numbers.str.len_bytes()
    points = numbers.str.find(".", literal=True)
    return cast(int, points.fill_null(lengths).max() or 0), cast(int, (lengths - points - 1).max() or 0)


def _addends(numbers: pl.Series) -> pl.Series:
    """As Polars decimals if they fit, and otherwise still as text."""
    whole, scale = digits(numbers)
    return numbers.cast(pl.Decimal(38, scale)) if whole + scale <= _SAFE_DIGITS else numbers


def _long_sum(texts: list[str | None]) -> Decimal:
    return exact_sum(Decimal(text) for text in texts if text)
