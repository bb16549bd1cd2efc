import pytest

from engine.errors import LoadError
from tests.engine.files.loading import field


def test_one_column_may_mix_spellings(inbox):
    spellings = [
        *("2026-03-04", "2026/3/4", "20260304", "04-MAR-2026", "04-Mar-26", "04MAR2026", "4 March 2026"),
        *("4th March, 2026", "March 4, 2026", "Wednesday, March 4, 2026", "4. März 2026", "4 mars 2026"),
        *("04.03.2026", "4/3/26", "04/03/2026 00:00", "4/3/2026 12:00:00 AM", "2026-03-04T00:00:00Z"),
    ]
    assert inbox.column([*spellings, "31.03.2026"], "date").values == ["2026-03-04"] * len(spellings) + ["2026-03-31"]


@pytest.mark.parametrize("written", ["2026-02-30", "31/04/2026", "0000-01-01", "4 Jui 2026", "Mar-26", "soon"])
def test_an_impossible_date_is_a_problem(inbox, written):
    assert inbox.column([written], "date").problem.endswith(f'"{written}" is not a date.')


@pytest.mark.parametrize("written", ["03/04/2026", "26-03-31"])
def test_a_column_that_can_be_read_two_ways_names_the_setting(inbox, written):
    with pytest.raises(LoadError, match=rf'line 4, column "v": "{written}" can be read as .*date order \(date_order\)'):
        inbox.column(["2026-01-31", "05/05/2026", written], "date")


def test_the_setting_decides_the_order(inbox):
    assert inbox.column(["03/04/2026"], "date", date_order="day_first").values == ["2026-04-03"]
    assert inbox.column(["03/04/2026"], "date", date_order="month_first").values == ["2026-03-04"]


@pytest.mark.parametrize("block", [None, 16])
def test_the_first_telling_value_settles_the_order_and_a_contradiction_is_a_problem(inbox, block):
    loaded = inbox.column(["03/04/2026", "2026-01-01", "12/31/2026", "31/12/2026"], "date", block=block)
    assert loaded.values == ["2026-03-04", "2026-01-01", "2026-12-31"]
    assert loaded.problem.endswith('"31/12/2026" is not a date with the month first, as "12/31/2026" on line 4 is.')


def test_repeated_dates_keep_their_rows_and_their_faults(inbox):
    loaded = inbox.column(["31.03.2026", "1 Apr 2026", "soon"] * 3, "date")
    assert loaded.values == ["2026-03-31", "2026-04-01"] * 3
    assert 'line 4, column "v": "soon" is not a date' in loaded.problem


def test_each_column_has_its_own_order(inbox):
    loaded = inbox.load("a,b\n01/02/2026,01/02/2026\n13/01/2026,01/13/2026\n", field("a", "date"), field("b", "date"))
    assert loaded.rows[0] == ("2026-02-01", "2026-01-02")


@pytest.mark.parametrize(
    ("sql", "written", "read"),
    [
        ("timestamp without time zone", "31.03.2026 2:05 pm", "2026-03-31 14:05:00"),
        ("timestamp without time zone", "2026-03-31", "2026-03-31 00:00:00"),
        ("timestamp without time zone", "2026-03-31T01:02:03.1234560", "2026-03-31 01:02:03.123456"),
        ("timestamp with time zone", "2026-03-31 14:05:06 -0330", "2026-03-31 14:05:06-03:30"),
        ("timestamp with time zone", "2026-03-31 14:05", "2026-03-31 14:05:00+00:00"),
        ("timestamp with time zone", "2026-03-31 14:05:06.5-03", "2026-03-31 14:05:06.5-03:00"),
        ("timestamp with time zone", "2026-03-31T14:05:06Z", "2026-03-31 14:05:06+00:00"),
    ],
)
def test_times_are_read_and_are_in_utc_unless_they_say_otherwise(inbox, sql, written, read):
    assert inbox.column([written], sql).values == [read]


@pytest.mark.parametrize(
    ("sql", "written", "fault"),
    [
        ("date", "26085", "a spreadsheet's day number"),
        ("date", "2026-03-31 14:05", "has a time of day"),
        ("timestamp without time zone", "2026-03-31 25:00", "has an impossible time"),
        ("timestamp without time zone", "2026-03-31 14:05+02", "has a time zone"),
        ("timestamp(0) without time zone", "2026-03-31 14:05:06.5", "would be rounded"),
    ],
)
def test_a_moment_that_would_change_or_be_guessed_is_a_problem(inbox, sql, written, fault):
    assert fault in inbox.column([written], sql).problem
