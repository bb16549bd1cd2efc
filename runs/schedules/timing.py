"""When a schedule's turns come. Every moment that goes in or out is in UTC."""

import heapq
import re
from collections import deque
from collections.abc import Iterator
from datetime import UTC, date, datetime, time, timedelta
from functools import cache
from itertools import count, islice, takewhile
from zoneinfo import ZoneInfo, available_timezones

from cronsim import CronSim, CronSimError
from msgspec import structs

from console.errors import RefusedError
from console.kinds import Spec

WEEKDAYS = ("monday", "tuesday", "wednesday", "thursday", "friday", "saturday", "sunday")
LAST = "last"
MAX_MINUTES = 24 * 60
MAX_CRON = 200
KEYS = {  # what each way to repeat needs
    "once": ("date", "at"),
    "minutes": ("minutes",),
    "daily": ("at",),
    "weekly": ("weekdays", "at"),
    "monthly": ("day", "at"),
    "cron": ("cron",),
}
_NEEDS = {
    "date": "a date",
    "at": "a time of day",
    "minutes": "a number of minutes",
    "weekdays": "at least one day of the week",
    "day": "a day of the month",
    "cron": "a cron expression",
}
_START = datetime(2000, 1, 1)


class Timing(Spec, frozen=True, kw_only=True):
    repeat: str
    minutes: int | None = None
    weekdays: tuple[str, ...] = ()
    day: str = ""
    date: str = ""
    at: str = ""
    cron: str = ""
    time_zone: str = "UTC"
    until: str = ""  # the last day on which it runs


@cache
def time_zones() -> list[str]:
    return sorted(available_timezones() - {"localtime", "Factory"})


def checked(timing: Timing) -> Timing:
    """In its one spelling."""
    if timing.repeat not in KEYS:
        raise RefusedError(f'"{timing.repeat}" is not a way to repeat. Use {", ".join(KEYS)}.', "repeat")
    for key, needed in _NEEDS.items():
        is_given = getattr(timing, key) not in (None, "", ())
        if key in KEYS[timing.repeat] and not is_given:
            raise RefusedError(f"This schedule needs {needed}.", key)
        if key not in KEYS[timing.repeat] and is_given:
            raise RefusedError(f'The key "{key}" does not go with "repeat: {timing.repeat}".', key)
    if timing.time_zone not in time_zones():
        raise RefusedError(f'"{timing.time_zone}" is not a time zone. Use a name like Europe/Berlin.', "time_zone")
    if timing.minutes is not None and not 1 <= timing.minutes <= MAX_MINUTES:
        raise RefusedError(f"The number of minutes must be from 1 to {MAX_MINUTES:,}.", "minutes")
    if timing.day.lower() not in ("", LAST, *map(str, range(1, 32))):
        raise RefusedError(f'The day of the month must be from 1 to 31, or "{LAST}".', "day")
    return structs.replace(
        timing,
        weekdays=tuple(sorted(set(map(_weekday, timing.weekdays)), key=WEEKDAYS.index)),
        day=timing.day.lower(),
        date=timing.date and _date(timing.date, "date"),
        at=timing.at and _time_of_day(timing.at),
        cron=timing.cron and _cron(timing.cron),
        until=timing.until and _date(timing.until, "until"),
    )


def turns(timing: Timing, after: datetime) -> Iterator[datetime]:
    zone, latest = ZoneInfo(timing.time_zone), after
    for moment in _moments(timing, after.astimezone(zone)):
        if timing.until and moment.astimezone(zone).date() > date.fromisoformat(timing.until):
            return
        # Asked during a repeated hour, cronsim answers with that hour's first pass, which is over.
        if moment > latest:
            yield (latest := moment)


def next_turns(timing: Timing, after: datetime, most: int) -> list[datetime]:
    return list(islice(turns(timing, after), most))


def latest_turn(timing: Timing, first: datetime, now: datetime) -> datetime:
    """The last turn from `first` to `now`. It looks back from now, since a long downtime can hold very many."""
    reach = timedelta(minutes=1)
    while True:
        since = max(first, now - reach)
        if found := deque(takewhile(now.__ge__, turns(timing, since)), maxlen=1):
            return found[0]
        if since == first:
            return first
        reach *= 2


def _moments(timing: Timing, after: datetime) -> Iterator[datetime]:
    if timing.minutes:
        start, step = _START.replace(tzinfo=after.tzinfo).astimezone(UTC), timedelta(minutes=timing.minutes)
        return (start + step * number for number in count((after.astimezone(UTC) - start) // step))
    if timing.date:
        day = date.fromisoformat(timing.date)
        eve = datetime.combine(day - timedelta(days=1), time(12), after.tzinfo)
        return islice(_matches(_at(timing, f"{day.day} {day.month} *"), eve), 1)
    if timing.day in ("29", "30"):  # February has its turn on its last day
        return heapq.merge(*(_matches(_at(timing, days), after) for days in (f"{timing.day} * *", "L 2 *")))
    day_of_month = "L" if timing.day in (LAST, "31") else timing.day or "*"
    weekdays = ",".join(name[:3] for name in timing.weekdays) or "*"
    return _matches(timing.cron or _at(timing, f"{day_of_month} * {weekdays}"), after)


def _at(timing: Timing, days: str) -> str:
    hour, minute = timing.at.split(":")
    return f"{minute} {hour} {days}"


def _matches(expression: str, after: datetime) -> Iterator[datetime]:
    return (moment.astimezone(UTC) for moment in CronSim(expression, after))


def _weekday(text: str) -> str:
    for name in WEEKDAYS:
        if text.lower() in (name, name[:3]):
            return name
    raise RefusedError(f'"{text}" is not a day of the week.', "weekdays")


def _date(text: str, key: str) -> str:
    try:
        if re.fullmatch(r"2\d\d\d-\d\d-\d\d", text):
            return date.fromisoformat(text).isoformat()
    except ValueError:
        pass
    raise RefusedError(f'"{text}" is not a date like 2030-12-31.', key)


def _time_of_day(text: str) -> str:
    if not re.fullmatch(r"([01]?[0-9]|2[0-3]):[0-5][0-9]", text):
        raise RefusedError(f'"{text}" is not a time of day from 00:00 to 23:59.', "at")
    return text.zfill(5)


def _cron(text: str) -> str:
    if len(text) > MAX_CRON:
        raise RefusedError(f"A cron expression can be at most {MAX_CRON} characters long.", "cron")
    if len(fields := text.split()) != 5:
        raise RefusedError("A cron expression has five fields: minute, hour, day, month and day of the week.", "cron")
    try:
        first = next(CronSim(text, _START), None)
    except CronSimError as error:
        raise RefusedError(f"The cron expression has a {str(error).lower()}.", "cron") from None
    if not first:
        raise RefusedError("No day ever matches this cron expression.", "cron")
    return " ".join(fields)
