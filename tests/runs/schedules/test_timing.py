from datetime import UTC, datetime, time, timedelta
from zoneinfo import ZoneInfo

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from console.errors import RefusedError
from runs.schedules.timing import Timing, checked, latest_turn, next_turns
from runs.schedules.wording import in_words


def utc(text):
    return datetime.fromisoformat(text).replace(tzinfo=UTC)


def times(after, most=3, **keys):
    return [f"{moment:%m-%d %H:%M}" for moment in next_turns(checked(Timing(**keys)), utc(after), most)]


BERLIN = {"time_zone": "Europe/Berlin"}  # in 2031, its clocks go forward on 30 March and back on 26 October


def test_a_time_that_the_clock_skips_comes_once_when_the_clock_jumps():
    assert times("2031-03-29", repeat="daily", at="2:30", **BERLIN) == ["03-29 01:30", "03-30 01:00", "03-31 00:30"]
    assert times("2031-03-30", 2, repeat="cron", cron="0,30 2,3 * * *", **BERLIN) == ["03-30 01:00", "03-30 01:30"]
    assert times("2031-01-01", repeat="once", date="2031-03-30", at="02:30", **BERLIN) == ["03-30 01:00"]


@pytest.mark.parametrize("asked", ["00:30", "00:59", "01:10", "01:30"])
def test_a_time_that_the_clock_repeats_does_not_come_again(asked):
    assert times("2031-10-26", 2, repeat="daily", at="02:30", **BERLIN) == ["10-26 00:30", "10-27 01:30"]
    assert times(f"2031-10-26 {asked}", 1, repeat="daily", at="02:30", **BERLIN) == ["10-27 01:30"]


@pytest.mark.parametrize("day", ["03-30", "10-26"])
@pytest.mark.parametrize("keys", [{"repeat": "minutes", "minutes": 30}, {"repeat": "cron", "cron": "*/30 * * * *"}])
def test_intervals_keep_their_pace_when_the_clock_changes(day, keys):
    assert times(f"2031-{day}", 4, **keys, **BERLIN) == [f"{day} {at}" for at in ("00:30", "01:00", "01:30", "02:00")]


@pytest.mark.parametrize(
    ("day", "year", "days"),
    [
        ("Last", 2031, "01-31 02-28 03-31 04-30"),
        ("31", 2031, "01-31 02-28 03-31 04-30"),
        ("30", 2032, "01-30 02-29 03-30 04-30"),
        ("29", 2031, "01-29 02-28 03-29 04-29"),
        ("29", 2032, "01-29 02-29 03-29 04-29"),
    ],
)
def test_no_month_is_left_out(day, year, days):
    assert times(f"{year}-01-01", 4, repeat="monthly", day=day, at="23:00") == [f"{on} 23:00" for on in days.split()]


def test_a_weekly_schedule_runs_through_its_end_date_on_its_own_clock():
    keys = {"repeat": "weekly", "weekdays": ("FRI", "Monday"), "at": "22:00", "time_zone": "America/New_York"}
    assert times("2031-01-01", 9, until="2031-01-10", **keys) == ["01-04 03:00", "01-07 03:00", "01-11 03:00"]
    assert in_words(checked(Timing(**keys))) == "Every Monday and Friday at 22:00"


def test_the_latest_turn_is_found_after_years_of_downtime():
    timing = Timing(repeat="cron", cron="* * * * *")
    assert latest_turn(timing, utc("2001-01-01"), utc("2031-05-05 10:20:30")) == utc("2031-05-05 10:20")


@settings(derandomize=True, max_examples=60, deadline=None, database=None)
@given(
    st.sampled_from(["Europe/Berlin", "America/Santiago", "Australia/Lord_Howe", "America/Havana", "Asia/Kolkata"]),
    st.sampled_from([0, 1, 2, 3, 12]),
    st.sampled_from([0, 15, 45]),
)
def test_a_daily_schedule_has_one_turn_on_each_day_of_a_year(name, hour, minute):
    zone, timing = ZoneInfo(name), Timing(repeat="daily", at=f"{hour:02}:{minute:02}", time_zone=name)
    eve = moment = datetime(2030, 12, 31, 23, tzinfo=zone).astimezone(UTC)
    for number in range(1, 366):
        [moment] = next_turns(timing, moment, 1)
        assert moment.astimezone(zone).date() == eve.astimezone(zone).date() + timedelta(number)
        assert moment.astimezone(zone).time() >= time(hour, minute)


@pytest.mark.parametrize(
    ("keys", "field", "words"),
    [
        ({"repeat": "hourly"}, "repeat", "not a way to repeat"),
        ({"repeat": "daily"}, "at", "needs a time of day"),
        ({"repeat": "daily", "at": "24:00"}, "at", "not a time of day"),
        ({"repeat": "daily", "at": "06:00", "day": "3"}, "day", "does not go with"),
        ({"repeat": "daily", "at": "06:00", "time_zone": "Berlin"}, "time_zone", "not a time zone"),
        ({"repeat": "daily", "at": "06:00", "until": "2031-02-30"}, "until", "not a date"),
        ({"repeat": "once", "at": "06:00", "date": "01/02/2031"}, "date", "not a date"),
        ({"repeat": "minutes", "minutes": 0}, "minutes", "from 1 to 1,440"),
        ({"repeat": "weekly", "at": "06:00", "weekdays": ("Mo",)}, "weekdays", "not a day"),
        ({"repeat": "monthly", "at": "06:00", "day": "32"}, "day", "from 1 to 31"),
        ({"repeat": "cron", "cron": "* * * * * *"}, "cron", "five fields"),
        ({"repeat": "cron", "cron": "0 25 * * *"}, "cron", "bad hour"),
        ({"repeat": "cron", "cron": "0 0 */20 * 1L"}, "cron", "No day ever matches"),
    ],
)
def test_a_bad_timing_is_refused_at_its_key(keys, field, words):
    with pytest.raises(RefusedError, match=words) as refusal:
        checked(Timing(**keys))
    assert refusal.value.field == field
