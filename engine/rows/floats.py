"""Floats as plain digits. Spreadsheets and SQLite keep money in them."""

from decimal import Decimal
from typing import cast

import polars as pl

SHOWN_DIGITS = 15  # all that a float is sure to hold, and all that Excel shows
_NOISY_DIGITS = 13
_NOISE = 1e-14  # of the column's largest number
_MOST_NOISE = 1e-5


def float_texts(floats: pl.Series) -> pl.Series:
    """The shortest digits that give the same float."""
    texts = floats.cast(pl.String).str.strip_suffix(".0").str.replace("inf", "Infinity").str.replace("^-0$", "0")
    if powers := texts.filter(texts.str.contains("e")).unique().to_list():
        return texts.replace(powers, [f"{Decimal(each):f}" for each in powers])
    return texts


def shown_texts(floats: pl.Series) -> pl.Series:
    """Without what arithmetic leaves behind: 0.1 + 0.2 is 0.3, and 100.1 - 100 is 0.1."""
    texts = float_texts(floats)
    is_long = texts.str.len_bytes() > _NOISY_DIGITS
    if not is_long.any():
        return texts
    noise = min(cast(float, floats.filter(floats.is_finite()).abs().max() or 0) * _NOISE, _MOST_NOISE)
    shown = {text: _shown(text, noise) for text in texts.filter(is_long).unique()}
    return texts.replace(shown)


def _shown(text: str, noise: float) -> str:
    number = float(text)
    if number.is_integer() and abs(number) <= 2**53:
        return text
    # A difference keeps the error of the larger numbers that it came from. People rarely type this many digits.
    if len(text.replace(".", "").strip("-0")) >= _NOISY_DIGITS and abs(number - round(number, 4)) <= noise:
        number = round(number, 4) + 0.0  # never minus zero
    return f"{Decimal(f'{number:.{SHOWN_DIGITS}g}'):f}"
