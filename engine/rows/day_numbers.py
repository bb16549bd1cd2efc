"""Dates that a spreadsheet left as its count of days, such as 46112."""

from datetime import datetime, timedelta

import polars as pl

# The years 2000 to 2099. Lower numbers could as well be a year and its day, as ledgers write 26090.
_FIRST, _LAST = 36526, 73050


def as_dates(texts: pl.Series, from_1904: bool) -> pl.Series | None:
    """The texts with each day number spelled as a date, or None if there is none."""
    start = datetime(1904, 1, 1) if from_1904 else datetime(1899, 12, 30)
    spelled = {}
    for text in texts.filter(texts.str.contains(r"^[0-9]{5}(?:[.,][0-9]+)?$")).unique():
        if _FIRST <= (days := float(text.replace(",", "."))) <= _LAST:
            spelled[text] = f"{start + timedelta(seconds=round(days * 86400))}".removesuffix(" 00:00:00")
    return texts.replace(spelled) if spelled else None
