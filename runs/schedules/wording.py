"""A schedule's timing and moments, as pages and logs spell them."""

from datetime import date, datetime
from zoneinfo import ZoneInfo

from django.contrib.humanize.templatetags.humanize import ordinal
from django.utils.text import get_text_list

from runs.schedules.timing import LAST, Timing


def in_words(timing: Timing) -> str:
    return _rhythm(timing) + (f", until {_day(timing.until)}" if timing.until else "")


def on_its_clock(moment: datetime, timing: Timing) -> str:
    local = moment.astimezone(ZoneInfo(timing.time_zone))
    return f"{local:%a} {local.day} {local:%b %Y, %H:%M %Z}"


def _rhythm(timing: Timing) -> str:
    if timing.cron:
        return f"Cron {timing.cron}"
    if timing.minutes:
        return f"Every {timing.minutes:,} minutes" if timing.minutes > 1 else "Every minute"
    if timing.date:
        return f"Once, on {_day(timing.date)} at {timing.at}"
    if timing.weekdays:
        return f"Every {get_text_list([name.title() for name in timing.weekdays], 'and')} at {timing.at}"
    if timing.day:
        return f"Monthly on the {'last day' if timing.day == LAST else ordinal(timing.day)} at {timing.at}"
    return f"Daily at {timing.at}"


def _day(text: str) -> str:
    day = date.fromisoformat(text)
    return f"{day.day} {day:%b %Y}"
