"""Dates and times as people write them, turned into ISO text. Each distinct spelling is worked out once."""

import re
import unicodedata
from collections.abc import Callable
from datetime import date
from functools import lru_cache, partial

import polars as pl

from engine.sources import DateOrder

FIRST_SHORT_YEAR = 1970  # two-digit years run from this one to 2069

_MONTHS = (
    "january januar janner janvier enero gennaio januari janeiro",
    "february februar fevrier febrero febbraio februari fevereiro",
    "march marz maerz mrz mars marzo maart mrt marco",
    "april avril abril aprile",
    "may mai mayo maggio mei maio",
    "june juni juin junio giugno junho",
    "july juli juillet julio luglio julho",
    "august aout agosto augustus",
    "september septembre septiembre settembre setembro",
    "october oktober octobre octubre ottobre outubro",
    "november novembre noviembre novembro",
    "december dezember decembre diciembre dicembre dezembro",
)
_WEEKDAY = re.compile(r"^(?:mon|tues?|wed(?:nes)?|thu(?:rs?)?|fri|sat(?:ur)?|sun)(?:day)?\.?,? ")
_YEAR, _DAY, _NAME = r"(?P<year>[0-9]{4}|[0-9]{2})", r"(?P<day>[0-9]{1,2})(?:st|nd|rd|th|er)?", r"(?P<month>[a-z]{3,})"
_CERTAIN = [
    re.compile(pattern)
    for pattern in (
        r"(?P<year>[0-9]{4})([-/.]) ?(?P<month>[0-9]{1,2})\2 ?(?P<day>[0-9]{1,2})\.?",
        r"(?P<year>[12][0-9]{3})(?P<month>[0-9]{2})(?P<day>[0-9]{2})",
        rf"{_DAY}(?:[-/. ]*| of | de ){_NAME}(?:[-/., ]*| de ){_YEAR}",
        rf"{_NAME}[-/. ]+{_DAY}[-/., ]+{_YEAR}",
        rf"(?P<year>[0-9]{{4}})[-/. ]{_NAME}[-/. ]+{_DAY}",
    )
]
_EITHER_ORDER = re.compile(rf"([0-9]{{1,2}})([-/.]) ?([0-9]{{1,2}})\2 ?{_YEAR}")
_ISO_DAY_LENGTH = len("2026-03-31")
_ISO_CLOCK = r"(?:[01][0-9]|2[0-3]):[0-5][0-9]:[0-5][0-9](?:\.[0-9]+)?"
_ISO_ZONE = r"[-+](?:0[0-9]|1[0-5]):[0-5][0-9]"
_ISO_MOMENT = rf"^[0-9]{{4}}-[0-9]{{2}}-[0-9]{{2}}[ T]{_ISO_CLOCK}(?:Z|[-+][0-9]{{2}}(?::[0-9]{{2}})?)?$"
_ZONE = r"(?:Z|UTC|GMT|[-+][0-9]{2}(?::?[0-9]{2})?)"
_CLOCK = r"[0-9]{1,2}:[0-9]{2}(?::[0-9]{2}(?:[.,][0-9]+)?)?(?:\s?[AP]\.?M\.?)?"
_TIME_PART = rf"(?i)(?:T|,?\s+){_CLOCK}\s?{_ZONE}?$"


def parts(texts: pl.Series) -> tuple[pl.Series, pl.Series, pl.Series]:
    """The day as written, the time as `14:30:00.5` and the zone as `+02:00`.

    They are midnight and UTC unless written, and null if impossible.
    """
    if _are_iso_moments(texts):
        written = texts.str.slice(_ISO_DAY_LENGTH + 1).fill_null("00:00:00")
        zones = written.str.strip_chars_start("0123456789:.")
        iso_zones = _each_distinct(zones, lambda zone: _iso_zone(zone or "Z"))
        return texts.str.head(_ISO_DAY_LENGTH), written.str.strip_suffix(zones), iso_zones
    # XML may give a day a zone, as in 2026-03-31+02:00.
    texts = texts.str.replace(rf"^([0-9]{{4}}-[0-9]{{2}}-[0-9]{{2}})(Z|{_ISO_ZONE})$", "${1}T00:00:00${2}")
    written = texts.str.strip_chars().str.extract(_TIME_PART, 0).fill_null("00:00:00")
    clocks = written.str.extract(f"(?i){_CLOCK}", 0)
    if not clocks.str.contains(f"^{_ISO_CLOCK}$").all():
        clocks = _each_distinct(clocks, _iso_clock)
    return day_part(texts), clocks, _each_distinct(written.str.extract(f"(?i){_ZONE}$", 0).fill_null("Z"), _iso_zone)


def day_part(texts: pl.Series) -> pl.Series:
    if _are_iso_moments(texts):
        return texts.str.head(_ISO_DAY_LENGTH)
    return texts.str.strip_chars().str.replace(_TIME_PART, "")


def iso_days(days: pl.Series, order: DateOrder | None) -> pl.Series:
    """Null for what is no date, and, without an order, for what could be two."""
    return _each_distinct(days, partial(_iso_day, order=order))


def _are_iso_moments(texts: pl.Series) -> bool:
    """These can be cut by position, which is many times quicker than by pattern."""
    return texts.str.contains(_ISO_MOMENT).all()


def are_iso_days(texts: pl.Series) -> bool:
    distinct = texts.unique().drop_nulls()
    is_spelled_so = distinct.str.contains(r"^[1-9][0-9]{3}-[0-9]{2}-[0-9]{2}$").all()
    return is_spelled_so and not distinct.str.to_date("%Y-%m-%d", strict=False, cache=False).has_nulls()


@lru_cache(maxsize=1 << 15)
def readings(text: str) -> tuple[str | None, str | None]:
    """The ISO date if the day comes first, and if the month does. Most spellings leave no choice."""
    spelled = " ".join(re.sub("[\u0300-\u036f]", "", unicodedata.normalize("NFD", text)).lower().split())
    spelled = _WEEKDAY.sub("", spelled)
    if found := _EITHER_ORDER.fullmatch(spelled):
        return _iso(found["year"], found[3], found[1]), _iso(found["year"], found[1], found[3])
    for pattern in _CERTAIN:
        if found := pattern.fullmatch(spelled):
            return (_iso(found["year"], found["month"], found["day"]),) * 2
    return None, None


def may_start_with_year(text: str) -> bool:
    """`26-03-31` is a date with the day first, but as likely one with the year first."""
    return bool(re.fullmatch(r"[0-9]{2}-(?:0[1-9]|1[0-2])-(?:0[1-9]|[12][0-9]|3[01])", text))


def _iso_day(text: str, order: DateOrder | None) -> str | None:
    day_first, month_first = readings(text)
    if order:
        return day_first if order == "day_first" else month_first
    if may_start_with_year(text) or (day_first and month_first and day_first != month_first):
        return None
    return day_first or month_first


def _iso(year: str, month: str, day: str) -> str | None:
    full_year = int(year) if len(year) == 4 else FIRST_SHORT_YEAR + (int(year) - FIRST_SHORT_YEAR) % 100
    try:
        return date(full_year, int(month) if month.isdigit() else _month_number(month), int(day)).isoformat()
    except ValueError:
        return None


def _month_number(name: str) -> int:
    numbers = [number for number, names in enumerate(_MONTHS, 1) if f" {name}" in f" {names}"]
    return numbers[0] if len(numbers) == 1 else 0


def _iso_clock(text: str) -> str | None:
    hour, minute, *seconds = re.findall("[0-9]+", text)
    if half := re.search("[AP]", text.upper()):
        if int(hour) > 12:
            return None
        hour = str(int(hour) % 12 + (12 if half[0] == "P" else 0))
    clock = f"{hour:0>2}:{minute}:{'.'.join(seconds) or '00'}"
    return clock if re.fullmatch(_ISO_CLOCK, clock) else None


def _iso_zone(text: str) -> str | None:
    digits = re.sub("[^0-9]", "", text).ljust(4, "0")
    zone = f"{'-' if text[0] == '-' and int(digits) else '+'}{digits[:2]}:{digits[2:]}"
    return zone if re.fullmatch(_ISO_ZONE, zone) else None


def _each_distinct(texts: pl.Series, convert: Callable[[str], str | None]) -> pl.Series:
    results = {text: convert(text) for text in texts.unique().drop_nulls().to_list()}
    if all(text == result for text, result in results.items()):
        return texts
    return texts.replace_strict(results, default=None, return_dtype=pl.String)
