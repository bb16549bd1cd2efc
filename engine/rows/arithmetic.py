"""Exact arithmetic on plain numbers, which stay text. A null stays null."""

import operator
from collections.abc import Callable
from decimal import ROUND_HALF_UP, Decimal
from typing import Any

import polars as pl

from engine.rows.sums import digits
from engine.tally import EXACT

_DIGITS = 38  # all that a Polars decimal has; longer numbers go through Python's


def negated(numbers: pl.Series) -> pl.Series:
    unsigned = numbers.str.strip_prefix("-")
    return unsigned.zip_with(numbers.str.starts_with("-") | is_zero(numbers), "-" + unsigned)


def is_zero(numbers: pl.Series) -> pl.Series:
    return numbers.str.strip_chars_start("-0.") == ""


def difference(numbers: pl.Series, others: pl.Series) -> pl.Series:
    (whole, scale), (other_whole, other_scale) = digits(numbers), digits(others)
    return _exactly(operator.sub, EXACT.subtract, numbers, others, max(whole, other_whole) + 1, max(scale, other_scale))


def product(numbers: pl.Series, factors: pl.Series) -> pl.Series:
    (whole, scale), (factor_whole, factor_scale) = digits(numbers), digits(factors)
    return _exactly(operator.mul, EXACT.multiply, numbers, factors, whole + factor_whole, scale + factor_scale)


def rounded(numbers: pl.Series, decimals: int) -> pl.Series:
    """Half up, which is away from zero."""
    whole, scale = digits(numbers)
    if whole + 1 + max(scale, decimals) <= _DIGITS:
        exact = numbers.cast(pl.Decimal(_DIGITS, max(scale, decimals)))
        return exact.round(decimals, mode="half_away_from_zero").cast(pl.Decimal(_DIGITS, decimals)).cast(pl.String)
    unit = Decimal(1).scaleb(-decimals)
    texts = [text and f"{EXACT.plus(Decimal(text).quantize(unit, ROUND_HALF_UP, EXACT)):f}" for text in numbers]
    return pl.Series(texts, dtype=pl.String)


def _exactly(
    at_once: Callable[[Any, Any], Any],
    one_by_one: Callable[[Decimal, Decimal], Decimal],
    left: pl.Series,
    right: pl.Series,
    whole: int,
    scale: int,
) -> pl.Series:
    """Without trailing zeros, so that a result does not depend on the other rows of its package."""
    texts: pl.Series
    if whole + scale <= _DIGITS:
        texts = at_once(left.cast(pl.Decimal(_DIGITS, scale)), right.cast(pl.Decimal(_DIGITS, scale))).cast(pl.String)
    else:
        pairs = zip(left, right, strict=True)
        results = [
            one and other and f"{EXACT.plus(one_by_one(Decimal(one), Decimal(other))):f}" for one, other in pairs
        ]
        texts = pl.Series(results, dtype=pl.String)
    trimmed = texts.str.strip_chars_end("0").str.strip_suffix(".")
    return trimmed.zip_with(texts.str.contains(".", literal=True), texts)
