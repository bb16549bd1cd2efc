"""Numbers as people write them, turned into plain digits without ever becoming floats."""

import struct
from decimal import Decimal
from functools import cache

import polars as pl

from engine.sources import DecimalMark
from engine.types import ColumnType

MAX_DIGITS = 1000

# A list, because any three capitals would also let `12 PCS` and `ABC123` pass for numbers.
_CURRENCY_CODES = (
    "AED|ARS|AUD|BGN|BRL|CAD|CHF|CLP|CNY|COP|CZK|DKK|EGP|EUR|GBP|HKD|HUF|IDR|ILS|INR|ISK|JPY|KES|KRW|MXN|MYR|NGN|NOK|"
    "NZD|PEN|PHP|PKR|PLN|QAR|RMB|RON|RUB|SAR|SEK|SGD|THB|TRY|TWD|UAH|USD|VND|ZAR"
)
_CURRENCY = rf"(?:(?:US|AU|CA|HK|MX|NT|NZ|[ACRS])?\$|[\p{{Sc}}--¢]|{_CURRENCY_CODES}|(?:kr|S?Fr|Rs)\.?|zł|Kč|Ft)"
_MARKS = {"point": (".", ","), "comma": (",", ".")}  # before the fraction, and between thousands


def plain_numbers(texts: pl.Series, mark: DecimalMark) -> pl.Series:
    """Each text in the form `-1234.50`, or null if it is not a number under this decimal mark."""
    point, thousands = _MARKS[mark]
    usual = rf"(?:0|[1-9][0-9]*|{_grouped(thousands)})(?:[{point}][0-9]+)?"
    is_usual = texts.str.contains(f"^-?{usual}$")
    numbers = texts.str.replace_all(thousands, "", literal=True).str.replace(point, ".", literal=True)
    if not is_usual.all():  # ledgers write half of their amounts so, and the general way is ten times slower
        is_negated = texts.str.contains(rf"^(?:{usual}-|\({usual}\))$")
        numbers = ("-" + numbers.str.strip_chars("()-")).zip_with(is_negated, numbers)
        is_usual |= is_negated
    if is_usual.all():
        return numbers
    return numbers.zip_with(is_usual, _unusual_numbers(texts.set(is_usual, None), mark))


def _grouped(thousands: str) -> str:
    return rf"[1-9][0-9]{{0,2}}(?:[{thousands}][0-9]{{3}})+"


def _unusual_numbers(texts: pl.Series, mark: DecimalMark) -> pl.Series:
    point, thousands = _MARKS[mark]
    indian = rf"[1-9][0-9]?(?:[{thousands}][0-9]{{2}})+[{thousands}][0-9]{{3}}"
    whole = "|".join(["[0-9]+", indian, *map(_grouped, (thousands, r"\p{Zs}", "'\u2019"))])
    number = rf"(?:(?:{whole})(?:[{point}][0-9]*)?|[{point}][0-9]+)(?:[eE][-+]?[0-9]{{1,3}})?"
    signed = (
        texts.str.strip_chars()
        .str.replace_all("[\u2010-\u2014\u2212]", "-")
        .str.replace(rf"^([-+(]?)\s*{_CURRENCY}\s*", "$1")
        .str.replace(rf"\s*{_CURRENCY}\s*([-)]?)$", "$1")
        .str.replace(r"([0-9][.,])--?$", "${1}00")  # `12,-` is twelve, not minus twelve
        .str.replace(r"^--?$", "0")  # the accountant's dash
    )
    signed = signed.set(~signed.str.contains(rf"^(?:[-+]\s*{number}|{number}\s*[-+]?|\(\s*{number}\s*\))$"), None)
    digits = signed.str.replace_all(rf"^[-+(]|[-+)]$|[\s'\u2019{thousands}]", "").str.replace(point, ".", literal=True)
    digits = digits.str.replace(r"^0*([0-9])", "$1").str.replace(r"^\.", "0.").str.strip_suffix(".")
    if exponents := digits.filter(digits.str.contains("[eE]")).unique().to_list():
        digits = digits.replace(exponents, [f"{Decimal(each):f}" for each in exponents])
    return ("-" + digits).zip_with(signed.str.contains(r"^[-(]|-$"), digits)


def plainly_fit(texts: pl.Series, column_type: ColumnType, has_point: bool) -> bool:
    """Whether all are bare numbers within this integer or decimal type. Integers may have a plus or leading zeros."""
    if column_type.bits:
        integers = {16: pl.Int16, 32: pl.Int32, 64: pl.Int64}[column_type.bits]
        return texts.cast(integers, strict=False).null_count() == texts.null_count()
    scale = 30 if column_type.scale is None else column_type.scale
    whole = 30 if column_type.precision is None else column_type.precision - scale
    fraction = rf"(?:\.[0-9]{{1,{scale}}})?" if has_point and scale else ""
    if whole < 1 or scale < 0:
        return False
    return texts.str.contains(rf"^-?(?:0|[1-9][0-9]{{0,{whole - 1}}}){fraction}$").all()


def misfits(numbers: pl.Series, column_type: ColumnType) -> list[tuple[pl.Series, str]]:
    """Which plain numbers this type would round or refuse, and why."""
    too_large = f"is too large for {column_type.sql}"
    if column_type.kind == "float":
        return [(_changed_by_float(numbers, column_type), f"cannot be stored exactly as {column_type.sql}")]
    if column_type.kind == "integer":
        beyond = without_fraction(numbers).cast(pl.Int128, strict=False)
        limit = 2 ** ((column_type.bits or 64) - 1)
        return [
            (numbers.str.contains(r"\.[0-9]*[1-9]"), "is not a whole number"),
            (numbers.is_not_null() & ~beyond.is_between(-limit, limit - 1).fill_null(False), too_large),
        ]
    too_long = (numbers.str.len_bytes() > MAX_DIGITS, f"has more than {MAX_DIGITS:,} digits")
    if column_type.precision is None or column_type.scale is None:
        return [too_long]
    rounded, overflowing = _beyond(column_type.precision, column_type.scale)
    return [
        too_long,
        (numbers.str.contains(rounded), f"would be rounded in {column_type.sql}"),
        (numbers.str.contains(overflowing), too_large),
    ]


def without_fraction(numbers: pl.Series) -> pl.Series:
    return numbers.str.replace(r"\.[0-9]*$", "")


@cache
def _beyond(precision: int, scale: int) -> tuple[str, str]:
    """Patterns for a digit right of the scale, and for one left of the precision. Either may lie across the point."""
    whole = precision - scale
    rounded = rf"\.[0-9]{{{max(scale, 0)}}}0*[1-9]"
    if scale < 0:
        rounded += rf"|^-?[0-9]*[1-9]0{{0,{-scale - 1}}}(?:\.|$)"
    overflowing = rf"^-?[1-9][0-9]{{{whole}}}" if whole >= 0 else rf"^-?(?:[1-9]|0\.0{{0,{-whole - 1}}}[1-9])"
    return rounded, overflowing


def _changed_by_float(numbers: pl.Series, column_type: ColumnType) -> pl.Series:
    is_single = column_type.sql == "real"
    shortest = numbers.cast(pl.Float32 if is_single else pl.Float64).cast(pl.String)
    doubtful = numbers.filter((numbers.str.len_bytes() > (6 if is_single else 15)) & (numbers != shortest))
    return numbers.is_in([text for text in doubtful.unique() if not _survives(text, "f" if is_single else "d")])


def _survives(text: str, layout: str) -> bool:
    """Whether the nearest float is true to the last digit that was written."""
    try:
        (stored,) = struct.unpack(f"<{layout}", struct.pack(f"<{layout}", float(text)))
    except OverflowError:
        return False
    whole, _, fraction = text.partition(".")
    last_digit = -len(fraction.rstrip("0")) or len(whole) - len(whole.rstrip("0"))
    return abs(Decimal(stored) - Decimal(text)) < Decimal(1).scaleb(last_digit)
