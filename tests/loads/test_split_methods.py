import sqlite3

import pytest

from console.errors import RefusedError
from runs.models import ChildLoad, Task
from runs.report import report

CODES = ["A1", "A2", "5", "30", "200", "2000", "Z", None]
REGIONS = {
    "name": "Regions",
    "members": [
        {"name": "North"},
        {"name": "South"},
        {"name": "Ports"},
        *({"name": name, "parent": "North"} for name in ("Oslo", "Umea")),
        {"name": "Bari", "parent": "South"},
        {"name": "Rome", "parent": "South"},
        *({"name": name, "parent": "Ports", "shared": True} for name in ("Oslo", "Bari")),
    ],
}


@pytest.fixture(params=["table", "file"])
def split(request, deck, erp):
    """Loads the cells as the column `v`, and returns the run with the rows of each child."""

    def run(cells, method, type="text", source=None, **settings):
        erp.sql(f"drop table if exists t; create table t(id serial primary key, v {type})")
        erp.sql(f"insert into t(v) select unnest(%s::text[])::{type}", [[it and str(it) for it in cells]])
        deck.write("t.csv", "id,v\n" + "".join(f"{at},{it or ''}\n" for at, it in enumerate(cells, 1)))
        origin = {"table": "t"} if request.param == "table" else {"files": "t.csv"}
        columns = [{"name": "id", "type": "integer"}, {"name": "v", "type": type}]
        job = {"dimension": "v", "method": method, **settings}
        deck.define(origin | (source or {}), {"table": "t", "clear_region": "all"}, "replace", job, columns=columns)
        ended = deck.run()
        return ended, {
            child["name"].removeprefix("Load-"): child["rows"]["loaded"] for child in report(ended)["children"]
        }

    return run


def test_patterns_apply_in_natural_label_order_and_the_rest_is_not_lost(split):
    values = {"P10": "list 5, 200, Z", "P2": "Between 5-100", "P1": "Like - A?", "P11": "Like Q*"}
    _, children = split(CODES, "pattern", values=values)
    assert list(children.items()) == [("P1", 2), ("P2", 2), ("P10", 2), ("P11", 0), ("Rest", 2)]


def test_members_that_are_left_out_are_counted_and_named(split, deck, dw):
    run, children = split(CODES, "pattern", values={"Letters": "Like A*"}, leave_out_rest=True)
    assert (children, report(run)["rows"]) == ({"Letters": 2}, {"read": 8, "loaded": 2, "rejected": 0, "ignored": 6})
    assert "5, 30, 200, 2000, Z, (null) (6 rows)" in deck.log(run) and dw.sql("select count(*) from t") == [(2,)]


def test_functions_replace_the_base_filter_load_a_shared_member_once_and_tell_what_is_left(split, deck):
    deck.apply(dimensions=[REGIONS])
    source = {"dimensions": {"v": "Regions"}, "filters": [{"column": "v", "op": "members", "value": "Rome"}]}
    values = {"F1": "ILvl0Descendants(North)", "F2": '@ilvl0descendants("Ports")'}
    run, children = split(["Oslo", "Umea", "Bari", "Rome", "Atlantis"], "function", source=source, values=values)
    assert children == {"F1": 2, "F2": 1}
    assert "takes Atlantis, Rome (2 rows)" in deck.log(run) and "lacks Atlantis (1 row)" in deck.log(run)


def test_children_can_have_qualified_names(split, deck):
    deck.apply(dimensions=[REGIONS])
    _, children = split(["Oslo", "Bari"], "single", source={"dimensions": {"v": "Regions"}}, qualified_names=True)
    assert children == {"[South].[Bari]": 1, "[North].[Oslo]": 1}


@pytest.mark.parametrize(
    "values, job, rows",
    [
        ([1, 2, None], {"bounds": [1]}, [2, 1]),
        ([9, 10, 11, 100, 101], {"bounds": [10, 100]}, [2, 2, 1]),
        ([*range(1, 100), 10**9], {"groups": 4}, [25, 25, 25, 25]),
        ([7, 7, 8], {"groups": 10}, [2, 1]),
        ([None], {"groups": 3}, [1]),
    ],
)
def test_ranges_own_null_and_their_upper_bound_and_quantiles_make_them_even(split, values, job, rows):
    assert list(split(values, "range", "integer", **job)[1].values()) == rows


def test_bounds_that_the_columns_type_puts_out_of_order_fail_the_load(split):
    run, _ = split([1, 2], "range", "integer", bounds=["10", "9"])
    assert run.status == "failed" and "do not rise" in run.message


@pytest.mark.parametrize("cut_by", [{}, {"cut_by": "fine"}])
def test_auto_cuts_an_oversized_member_and_no_query_exceeds_the_limit(deck, erp, dw, cut_by):
    erp.sql(
        """create table t as select n id, case when n > 100 then null else n % 7 end entity, nullif(n / 3, 50) fine
           from generate_series(1, 1000) n; alter table t add primary key (id)"""
    )
    job = {"dimension": "entity", "method": "auto", **cut_by}
    deck.define({"table": "t", "max_rows_per_query": 200}, "t", "append", job)
    run = deck.run()
    assert run.status == "succeeded", run.message
    assert max(Task.objects.values_list("rows_done", flat=True)) <= 200
    assert dw.sql("select count(*), count(distinct id) from t") == [(1000, 1000)]


def test_auto_says_when_no_column_can_cut_a_member(deck, erp):
    erp.sql("create table t as select 1 entity, 2 other from generate_series(1, 5)")
    deck.define({"table": "t", "max_rows_per_query": 2}, "t", "append", {"dimension": "entity", "method": "auto"})
    assert "second column" in deck.run().message


def test_auto_reads_another_database_in_ranges_of_its_key(deck, dw):
    with sqlite3.connect(deck.inbox / "books.db") as books:
        books.execute("create table t(id integer primary key, entity text)")
        books.executemany("insert into t values (?, 'Big')", [(n,) for n in range(7)])
    deck.apply(connections=[{"name": "books", "url": "sqlite:///books.db"}])
    source = {"connection": "books", "table": "t", "max_rows_per_query": 3}
    deck.define(source, "t", "append", {"dimension": "entity", "method": "auto"})
    assert deck.run().loaded == 7 and dw.sql("select count(distinct id) from t") == [(7,)]


@pytest.mark.parametrize(
    "mode, dimension, expected",
    [
        ("standard", "Period", {"Dec": 1, "Jan": 2, "Feb": 0}),
        ("standard", "Year", {"FY25": 1, "FY26": 2}),
        ("quick", "Period", {"Jan": 2, "Mar": 1, "(no period)": 1}),
    ],
)
def test_period_and_year_follow_the_run_in_standard_mode_and_the_filters_in_quick(deck, erp, mode, dimension, expected):
    months = {"Dec": "2025-12", "Jan": "2026-01", "Feb": "2026-02", "Mar": "2026-03"}
    deck.apply(
        periods=[{"name": n, "start": f"{m}-01", "end": f"{m}-28", "year": f"FY{m[2:4]}"} for n, m in months.items()],
        categories=[{"name": "Actual"}],
        locations=[{"name": "Graz"}],
    )
    days = ["2025-12-05", "2026-01-01", "2026-01-28 23:59", "2026-03-01", "2027-01-01"]
    erp.sql("create table t as select unnest(%s::timestamp[]) at", [days])
    filters = [{"column": "at", "op": ">=", "value": "2026-01-01"}] * (mode == "quick")
    source = {"table": "t", "period_column": "at", "filters": filters}
    deck.define(source, "t", "append", {"dimension": dimension}, mode=mode, location="Graz", category="Actual")
    deck.run(STARTPERIOD="Dec", ENDPERIOD="Feb")
    assert [(it.name, it.loaded) for it in ChildLoad.objects.all()] == [(f"Load-{n}", it) for n, it in expected.items()]


@pytest.mark.parametrize(
    "job, named",
    [
        ({"dimension": "Period", "method": "range", "groups": 2}, "only by the Single or Group"),
        ({"dimension": "Year", "method": "group", "groups": 2}, "only by the Single method"),
        ({"method": "pattern"}, "needs 1 to 200 labels"),
        ({"method": "pattern", "values": {"A": "US*"}}, "Like US"),
        ({"method": "pattern", "values": {"A": "Between 9-1"}}, "higher bound first"),
        ({"method": "pattern", "values": {"A": "Between A-1-A-9"}}, "A-1 to A-9"),
        ({"method": "pattern", "values": {"Rest": "Like *"}}, "other members"),
        ({"method": "function", "values": {"A": "Children(X)"}}, "need a hierarchy"),
        ({"method": "range", "bounds": ["5", "3"]}, "out of order"),
        ({"method": "range", "bounds": ["5"], "groups": 2}, "either bounds or"),
        ({"method": "single", "bounds": ["5"]}, 'does not take "bounds"'),
    ],
)
def test_a_split_that_cannot_work_is_refused_when_it_is_saved(deck, job, named):
    with pytest.raises(RefusedError, match=named):
        deck.define("t", "t", "append", {"dimension": "entity", **job})


def test_a_list_takes_a_number_however_many_decimals_its_column_has(deck, erp):
    erp.sql("create table t as select v::numeric(8,2), v::text as code from unnest(array[200, 200.0, 7]) v")
    for column, taken in [("v", 2), ("code", 1)]:
        split = {"dimension": column, "method": "pattern", "values": {"A": "List 200"}}
        deck.define("t", "t", "append", split)
        assert report(deck.run())["children"][0]["rows"]["loaded"] == taken


def test_a_split_by_period_says_how_to_get_periods(split):
    run, _ = split(CODES, "single", dimension="Period")
    assert "To split by the calendar's Period, edit the integration's point of view" in run.message
