from datetime import date, timedelta
from itertools import pairwise

import pytest
import yaml
from msgspec import structs

from console import definitions, definitions_file
from console.errors import RefusedError
from console.models import Definition
from integrations.pov.calendar import Calendar
from integrations.pov.fiscal_year import FiscalYear, delete_year, generate
from integrations.pov.periods import PERIOD
from pipelines.spec import PIPELINE

APRIL = {"name": "Apr-26", "start": "2026-04-01", "end": "2026-04-30", "year": "FY26"}


def names():
    return [entry.name for entry in Calendar.read().entries]


def test_periods_without_dates_have_their_place_in_their_year(apply, quarter):
    apply(
        periods=[
            {"name": "EndBalance-26", "year": "FY26"},
            {"name": "Audit", "year": "FY26", "after": "jan-26"},
            {"name": "Opening-27", "year": "FY27", "type": "begin_balance"},
            APRIL | {"year": "FY27"},
        ]
    )
    assert names() == [
        *("BegBalance-26", "Jan-26", "Audit", "Feb-26", "Mar-26", "Adj-26", "EndBalance-26"),
        *("Opening-27", "Apr-26"),
    ]


@pytest.mark.parametrize(
    ("change", "words"),
    [
        ({"start": "2026-03-31"}, 'overlaps "Mar-26"'),
        ({"start": "2025-01-01", "year": "Other"}, "overlaps"),
        ({"end": "2026-03-01"}, "cannot end before it starts"),
        ({"end": None}, "both a start and an end"),
        ({"end": "9999-12-31"}, "must end before"),
        ({"end": "30/04/2026"}, "2026-03-31"),
        ({"type": "adjustment"}, "has no dates"),
        ({"name": "JAN-26"}, 'already named "Jan-26"'),
        ({"name": "Current"}, "cannot be"),
        ({"source_period": "3"}, '"Mar-26" has the code 3 in the same year'),
        ({"after": "Jan-26"}, "Only an adjustment"),
        ({"start": None, "end": None, "after": "Adj-26"}, "not a period with dates"),
        ({"start": None, "end": None, "after": "Smarch"}, 'no period named "Smarch"'),
    ],
)
def test_a_period_that_does_not_fit_the_calendar_is_refused(apply, quarter, change, words):
    with pytest.raises(RefusedError, match=words):
        apply(periods=[APRIL | change])
    assert len(names()) == 5


def test_one_file_can_move_the_border_between_two_periods(apply, quarter):
    march = {"name": "Mar-26", "start": "2026-03-01", "end": "2026-03-28", "year": "FY26"}
    apply(periods=[APRIL | {"start": "2026-03-29"}, march])
    assert Calendar.read().find("current", date(2026, 3, 29)).name == "Apr-26"


def test_names_match_in_any_case_and_relative_ones_skip_periods_without_dates(apply, quarter):
    apply(periods=[APRIL | {"year": "FY27"}])
    calendar, today = Calendar.read(), date(2026, 4, 30)
    assert [calendar.find(name, today).name for name in (" fEB-26", "Current", "previous")] == [
        "Feb-26",
        "Apr-26",
        "Mar-26",
    ]
    for word in ("current", "previous"):
        with pytest.raises(RefusedError, match="No period holds the run's date, 2026-05-01"):
            calendar.find(word, date(2026, 5, 1))
    with pytest.raises(RefusedError, match="No period comes before"):
        calendar.find("previous", date(2026, 1, 5))


def test_a_year_of_months_can_start_in_any_month():
    periods = FiscalYear("FY28", date(2027, 7, 1), adjustment=True, balances=True).periods()
    assert [each.name for each in (*periods[:2], *periods[-3:])] == [
        *("BegBalance-FY28", "Jul-27", "Jun-28", "Adj-FY28", "EndBalance-FY28")
    ]
    february = periods[8]
    assert (february.end, february.source_periods, february.source_year) == (date(2028, 2, 29), ("08", "Feb"), "2028")
    july = FiscalYear("FY28", date(2027, 7, 1), calendar_codes=True, short_targets=True).periods()[0]
    assert (july.source_periods, july.source_year, july.target) == (("07", "Jul"), "2027", "Jul")


def test_a_year_of_weeks_has_no_gaps():
    periods = FiscalYear("FY26", date(2025, 12, 28), "445", extra_week=True).periods()
    assert [((each.end - each.start).days + 1) / 7 for each in periods] == [4, 4, 5] * 3 + [4, 4, 6]
    assert all(one.end + timedelta(days=1) == other.start for one, other in pairwise(periods))
    assert (periods[-1].name, periods[-1].end, periods[-1].source_year) == ("P12-FY26", date(2027, 1, 2), "2026")


@pytest.mark.parametrize("calendar_codes", [False, True])
def test_generated_years_follow_each_other_and_round_trip(db, calendar_codes):
    years = [
        FiscalYear(f"FY{n + 1}", date(2000 + n, 4, 1), "months", False, True, True, True, calendar_codes)
        for n in (25, 26)
    ]
    made = [period for year in years for period in generate(year)]
    assert [entry.period for entry in Calendar.read().entries] == made
    exported = definitions_file.export()
    Definition.objects.filter(kind="period").delete()
    definitions_file.apply(exported.encode())
    assert [entry.period for entry in Calendar.read().entries] == made


def test_generating_never_replaces_a_period(quarter):
    with pytest.raises(RefusedError, match="FY26 already has periods"):
        generate(FiscalYear("FY26", date(2030, 1, 1)))
    with pytest.raises(RefusedError, match='already named "Mar-26"'):
        generate(FiscalYear("Other", date(2026, 3, 1)))
    assert len(names()) == 5


def test_a_period_in_use_is_renamed_everywhere_and_cannot_be_deleted(apply, standard):
    standard()
    job = {"type": "integration", "integration": "GL", "start_period": "JAN-26", "end_period": "current"}
    stages = [{"name": "load", "jobs": [job]}]
    apply(
        pipelines=[{"code": "P", "variables": {"STARTPERIOD": "jan-26"}, "stages": stages}],
        defaults=[{"name": "System", "period": "Jan-26"}],
    )
    january = definitions.find(PERIOD, "Jan-26")
    definitions.change(PERIOD, january, lambda period: structs.replace(period, name="January"))
    pipeline = definitions.get(PIPELINE, "P")
    assert pipeline.variables == {"STARTPERIOD": "January"}
    assert pipeline.stages[0].jobs[0].own_variables == {"STARTPERIOD": "January", "ENDPERIOD": "current"}
    assert yaml.safe_load(definitions_file.export())["defaults"] == [{"name": "System", "period": "January"}]
    assert definitions.get(PERIOD, "January").target == "Jan-26"
    with pytest.raises(RefusedError, match='used by default "System", pipeline "P"'):
        delete_year("FY26")
    assert len(names()) == 5


def test_a_periods_new_name_reaches_its_exchange_rates_and_schedules(apply, standard):
    standard()
    rates = [{"period": period, "from": "SEK", "to": "EUR", "average": "0.09"} for period in ("Jan-26", "Gone")]
    when = {"repeat": "monthly", "day": 1, "at": "02:30"}
    schedule = {"name": "Monthly", "run": {"kind": "integration", "name": "GL"}, "when": when}
    apply(
        rate_tables=[{"name": "Bank", "rates": rates}], schedules=[schedule | {"variables": {"STARTPERIOD": "jan-26"}}]
    )
    with pytest.raises(RefusedError, match="already has a rate from SEK to EUR for Gone"):
        definitions.change(PERIOD, definitions.find(PERIOD, "Jan-26"), lambda it: structs.replace(it, name="Gone"))
    definitions.change(PERIOD, definitions.find(PERIOD, "Jan-26"), lambda it: structs.replace(it, name="January"))
    exported = yaml.safe_load(definitions_file.export())
    assert [rate["period"] for rate in exported["rate_tables"][0]["rates"]] == ["January", "Gone"]
    assert exported["schedules"][0]["variables"] == {"STARTPERIOD": "January"}
