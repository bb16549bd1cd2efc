from decimal import Decimal

import pytest

from console.errors import RefusedError
from runs.report import report
from tests.support.workbooks import workbook

UNPIVOT = {"columns": ["Jan", "Feb"], "name": "month", "value": "amount"}
TARGET = {"table": "facts", "key": ["account", "month"], "amounts": ["amount"]}
COLUMNS = [{"name": "account"}, {"name": "month"}, {"name": "amount", "type": "decimal"}]
ROWS = [("Cash", "Feb", Decimal("2.5")), ("Cash", "Jan", 1000), ("Debt", "Jan", 0)]
TABLE = """
    create table wide (account varchar(9), Jan integer, Feb decimal(9,2));
    insert into wide values ('Cash', 1000, 2.5), ('Debt', 0, null), ('None', null, null)
"""


def run_file(deck, content, columns=COLUMNS, **source):
    deck.write("wide", content)
    deck.define({"files": "wide", "unpivot": UNPIVOT, **source}, TARGET, "merge", columns=columns)
    return deck.run()


@pytest.mark.parametrize(
    "content",
    [
        "Budget\n\naccount;JAN;feb;Year\nCash;1.000;2,5;1.002,5\nDebt;0;;0\nNone;;;\nTotal;1.000;2,5;1.002,5\n",
        workbook([["account", "Jan", "Feb"], ["Cash", "1.000,0", 2.5], ["Debt", 0], ["None"], ["Total", 1000, 2.5]]),
    ],
    ids=["csv", "workbook"],
)
def test_each_value_of_a_file_becomes_a_row_but_blanks_and_totals_do_not(deck, dw, content):
    run = run_file(deck, content)
    assert report(run)["rows"]["read"] == 3, run.message
    assert dw.sql("select * from facts order by 1, 2") == ROWS


@pytest.mark.parametrize(
    ("rows", "message"),
    [
        (
            "Cash,1,2\nDebt,3,4\nTotal,4,7\n",
            'line 4, column "Feb": this looks like a total of 7, but the rows above add up to 6',
        ),
        ("Cash,1,2\nDebt,3,four\n", 'line 3, under "Feb", column "amount": "four" is not a number'),
        ("Cash,1,2\nDebt,3\n", 'line 3, under "Feb", column "amount": the row ends before this column'),
    ],
)
def test_a_fault_names_the_column_that_it_stands_under(deck, rows, message):
    assert message in run_file(deck, f"account,Jan,Feb\n{rows}").message


def test_totals_are_checked_in_values_that_are_reworded_first(deck, dw):
    columns = [*COLUMNS[:2], COLUMNS[2] | {"expressions": [{"op": "replace", "find": " pcs"}]}]
    run = run_file(deck, "account,Jan,Feb\nCash,1 pcs,2 pcs\nDebt,3 pcs,4 pcs\nTotal,4 pcs,6 pcs\n", columns)
    assert run.status == "succeeded", run.message
    assert dw.sql("select count(*), sum(amount) from facts") == [(4, 10)]


def test_kept_rows_of_a_workbook_are_mapped_again_to_the_same_numbers(deck, dw):
    january = {"name": "Jan-26", "start": "2026-01-01", "end": "2026-01-31", "year": "2026"}
    deck.apply(locations=[{"name": "Here"}], categories=[{"name": "Actual"}], periods=[january])
    deck.write("wide", workbook([["account", "Jan", "Feb"], ["Cash", 1.234, "2,5"]]))
    pov = {"mode": "standard", "location": "Here", "category": "Actual"}
    target = {"connection": "dw", **TARGET}
    source = {"files": "wide", "unpivot": UNPIVOT}
    deck.apply(
        integrations=[
            {"name": "Load", "source": source, "columns": COLUMNS, "target": target, "export_mode": "merge", **pov}
        ]
    )
    for mode in ("replace", "map_and_validate"):
        run = deck.run("integration", "Load", STARTPERIOD="Jan-26", IMPORTMODE=mode)
        assert run.status == "succeeded", run.message
        assert dw.sql("select month, amount from facts order by 1") == [
            ("Feb", Decimal("2.5")),
            ("Jan", Decimal("1.234")),
        ]
        dw.sql("delete from facts")


def test_a_new_column_cannot_take_the_name_of_one_that_stays(deck):
    assert 'already has a column "month"' in run_file(deck, "account,month,Jan,Feb\nCash,x,1,2\n").message


@pytest.mark.parametrize("source", [{"table": "wide"}, {"query": "select * from wide"}])
def test_postgresql_unpivots_before_it_filters_and_splits(deck, erp, dw, source):
    erp.sql(TABLE.replace("Jan", '"Jan"').replace("Feb", '"Feb"'))
    filters = [{"column": "amount", "op": "<", "value": "2000"}]
    deck.define(source | {"unpivot": UNPIVOT, "filters": filters}, TARGET, "merge", split={"dimension": "month"})
    assert deck.children(deck.run()) == {"Load-Feb": "succeeded", "Load-Jan": "succeeded"}
    assert dw.sql("select * from facts order by 1, 2") == ROWS


def test_other_databases_do_too(deck, other, dw):
    other.sql(TABLE)
    source = {"connection": "other", "table": "wide", "unpivot": UNPIVOT}
    filters = [{"column": "amount", "op": "<", "value": "2000"}]
    deck.define(source | {"filters": filters}, TARGET, "merge", split={"dimension": "month"})
    assert deck.children(deck.run()) == {"Load-Feb": "succeeded", "Load-Jan": "succeeded"}
    assert dw.sql("select * from facts order by 1, 2") == ROWS


def test_skipped_rows_are_not_counted_checked_or_added_up(deck, dw):
    skip = [{"column": "account", "op": "like", "value": "Page *"}, {"column": "Note", "value": "memo"}]
    text = 'account,Jan,Feb,note\nCash,1000,2.5,\nPage 1 of 2\nOf which,"7,5",x,memo\nDebt,0,,\nTotal,1000,2.5,\n'
    run = run_file(deck, text, skip=skip)
    assert report(run)["rows"] == {"read": 3, "loaded": 3, "rejected": 0, "ignored": 0}, run.message
    assert "left out 2 rows" in deck.log(run)
    assert dw.sql("select * from facts order by 1, 2") == ROWS


@pytest.mark.parametrize(
    ("source", "reason"),
    [
        ({"table": "t", "skip": [{"column": "a", "value": "b"}]}, "source.skip: This applies only to files"),
        ({"table": "t", "query": "select 1"}, "either a table or a query"),
        ({"files": "f", "skip": [{"column": "a", "op": "between"}]}, r'skip\[0\]: The rule on "a" needs two values'),
        ({"files": "f", "unpivot": UNPIVOT | {"value": "month"}}, '"month" is used twice'),
        ({"files": "f", "unpivot": UNPIVOT | {"columns": []}}, "at least one column"),
        ({"files": "f", "fixed_width": [{"name": "a", "start": 0}]}, "at least 1"),
        ({"files": "f", "fixed_width": [{"name": "a", "start": 1}], "separator": ","}, "file of fixed widths"),
    ],
)
def test_settings_that_cannot_work_are_refused_when_saving(deck, source, reason):
    with pytest.raises(RefusedError, match=reason):
        deck.define(source, "facts", "append")
