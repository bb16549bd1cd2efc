"""Which rows a run's periods take, from tables and from files alike."""

import sqlite3
from contextlib import closing

import pytest

from runs.report import report

BY_DATE = {"period_column": "booked"}
BY_CODES = {"period_code_column": "per", "year_code_column": "yr"}
COLUMNS = [{"name": "id", "type": "integer"}, {"name": "period", "value": "$PERIOD"}]


@pytest.fixture(params=["table", "sqlite", "file"])
def load(request, books, erp):
    """Loads rows, each a tuple of the source's period values, under the ids 1, 2 and so on."""

    def run(columns, rows, keys, **variables):
        rows = [(number, *row) for number, row in enumerate(rows, 1)]
        values = ", ".join(f"({', '.join('null' if each is None else repr(each) for each in row)})" for row in rows)
        script = f"create table lines (id int, {', '.join(map(' '.join, columns.items()))});"
        script += f"insert into lines values {values}"
        if request.param == "table":
            erp.sql(script)
            source = {"table": "lines"}
        elif request.param == "sqlite":
            with closing(sqlite3.connect(books.inbox / "old.db")) as old:
                old.executescript(script)
            books.apply(connections=[{"name": "old", "url": "sqlite:///old.db"}])
            source = {"connection": "old", "table": "lines"}
        else:
            lines = [("id", *columns), *rows]
            books.write("lines.csv", "\n".join(",".join("" if v is None else str(v) for v in line) for line in lines))
            source = {"files": "lines.csv"}
        define(books, source | keys)
        return books.run("integration", "Load", **variables)

    return run


def define(books, source, **keys):
    pov = {"location": "Lyon", "category": "Actual", "columns": COLUMNS}
    integration = {
        "mode": "standard",
        "export_mode": "merge",
        "target": {"connection": "dw", "table": "facts", "key": ["id"]},
    }
    source = source if "files" in source else {"connection": "erp", **source}
    books.apply(integrations=[{"name": "Load", "source": source, **integration, **pov, **keys}])


def loaded(dw):
    return dw.sql("select id, period from facts order by id")


def test_a_period_owns_its_whole_last_day_and_other_periods_are_not_counted(load, dw):
    moments = ["2025-12-31 23:59:59.999", "2026-01-01", "2026-01-31 23:59:59.999", "2026-02-28 18:00", "2026-03-01"]
    run = load({"booked": "timestamp"}, zip(moments), BY_DATE, STARTPERIOD="Jan-26", ENDPERIOD="Feb-26")
    assert (run.status, report(run)["rows"]["read"]) == ("succeeded", 3), run.message
    assert loaded(dw) == [(2, "Jan-26"), (3, "Jan-26"), (4, "Feb-26")]


def test_a_row_without_a_date_fails_the_load(load):
    run = load({"booked": "date"}, [("2026-01-05",), (None,)], BY_DATE, STARTPERIOD="Jan-26")
    assert run.status == "failed"
    assert 'column "booked": a date is required' in run.message


def test_a_date_in_a_gap_between_the_runs_periods_fails_the_load(load, books):
    books.apply(periods=[{"name": "May-26", "start": "2026-05-01", "end": "2026-05-31", "year": "FY26"}])
    run = load({"booked": "date"}, [("2026-04-05",)], BY_DATE, STARTPERIOD="Mar-26", ENDPERIOD="May-26")
    assert '"2026-04-05" is in no period' in run.message


def test_codes_keep_adjustments_and_balances_apart_from_the_months(load, dw):
    rows = [("3", 2026), ("13", 2026), ("00", 2026), (" mar ", 2026), ("02", 2026), ("003", 2026)]
    run = load({"per": "text", "yr": "int"}, rows, BY_CODES, STARTPERIOD="Mar-26", ENDPERIOD="Adj-26")
    assert (run.status, report(run)["rows"]["read"]) == ("succeeded", 4), run.message
    assert loaded(dw) == [(1, "Mar-26"), (2, "Adj-26"), (4, "Mar-26"), (6, "Mar-26")]


def test_an_integer_column_can_hold_the_codes(load, dw):
    run = load({"per": "int"}, [(0,), (1,), (13,)], {"period_code_column": "per"}, STARTPERIOD="BegBalance-26")
    assert loaded(dw) == [(1, "BegBalance-26")], run.message


@pytest.mark.parametrize(
    ("row", "words"),
    [
        (("14", 2026), '"14" is the code of no period in the year "2026"'),
        (("01", 2019), '"01" is the code of no period in the year "2019"'),
        (("01", None), 'no period in the year ""'),
        ((None, 2026), "a period code is required"),
    ],
)
def test_a_code_that_no_period_has_fails_the_load(load, row, words):
    run = load({"per": "text", "yr": "int"}, [("01", 2026), row], BY_CODES, STARTPERIOD="Jan-26")
    assert run.status == "failed"
    assert words in run.message


def test_a_code_that_two_years_have_is_not_guessed(load, books):
    books.apply(periods=[{"name": "Adj-27", "year": "FY27", "source_period": "13"}])
    run = load({"per": "text"}, [("Adj-26",), ("13",)], {"period_code_column": "per"}, STARTPERIOD="Adj-26")
    assert "choose a year code column" in run.message


def test_a_file_may_spell_its_dates_in_any_way(books, dw):
    days = ["31/01/2026 18:30", "1 Feb 2026", "02.01.2026", "20260115", '"Jan 31, 2026"', "2026-01-31T23:30-05:00"]
    books.write("lines.csv", "id,Booked\n" + "".join(f"{number},{day}\n" for number, day in enumerate(days, 1)))
    define(books, {"files": "lines.csv", **BY_DATE})
    run = books.run("integration", "Load", STARTPERIOD="Jan-26")
    assert [number for number, _ in loaded(dw)] == [1, 3, 4, 5, 6], run.message


@pytest.mark.parametrize(("day", "words"), [("soon", '"soon" is not a date'), ("01/02/2026", "more than one date")])
def test_a_date_that_cannot_be_read_is_named(books, day, words):
    books.write("lines.csv", f"id,booked\n1,2026-01-05\n2,{day}\n")
    define(books, {"files": "lines.csv", **BY_DATE})
    assert words in books.run("integration", "Load", STARTPERIOD="Jan-26").message


def test_a_rejected_row_without_a_period_is_counted(books, dw):
    books.write("lines.csv", "id,booked\n1,2026-01-05\n2,\n3,2026-02-05\n")
    define(books, {"files": "lines.csv", **BY_DATE}, on_error="reject_rows")
    run = books.run("integration", "Load", STARTPERIOD="Jan-26")
    assert (run.status, report(run)["rows"]["read"], report(run)["rows"]["rejected"], loaded(dw)) == (
        "warning",
        2,
        1,
        [(1, "Jan-26")],
    )


def test_a_database_column_that_is_no_date_is_not_compared_as_text(books, erp):
    erp.sql("create table lines as select 1 as id, '2026-01-05'::text as booked")
    define(books, {"table": "lines", **BY_DATE})
    message = books.run("integration", "Load", STARTPERIOD="Jan-26").message
    assert 'The period column "booked" is of type text, not a date or a timestamp' in message


def test_quick_mode_takes_the_periods_that_its_filters_pass(books, erp, dw):
    erp.sql("create table lines as select n as id, make_date(2026, n, 9) as booked from generate_series(1, 3) n")
    filters = [{"column": "booked", "op": ">=", "value": "2026-02-01"}]
    define(books, {"table": "lines", "filters": filters, **BY_DATE}, mode="quick")
    books.apply(
        pipelines=[{"code": "P", "stages": [{"name": "s", "jobs": [{"type": "integration", "integration": "Load"}]}]}]
    )
    run = books.run(STARTPERIOD="Jan-26")
    assert loaded(dw) == [(2, "Feb-26"), (3, "Mar-26")], run.message
    assert 'STARTPERIOD does not apply to "Load"' in books.log(run)
