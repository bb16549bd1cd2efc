from decimal import Decimal

import pytest

from runs.report import report

PERIODS = [
    {"name": "Jan-26", "start": "2026-01-01", "end": "2026-01-31", "year": "FY26", "target_period": "Jan"},
    {"name": "Feb-26", "start": "2026-02-01", "end": "2026-02-28", "year": "FY26", "target_period": "Feb"},
]
COLUMNS = [{"name": "id", "type": "integer"}, {"name": "site"}, {"name": "account"}, {"name": "amount"}]
TARGET = {"table": "facts", "key": ["id"], "amounts": ["amount"]}


def define(deck, source, rules, **more):
    deck.apply(locations=[{"name": "Lyon", "mappings": {"account": rules}}])
    deck.define(source, TARGET, "merge", **{"location": "Lyon", "columns": COLUMNS, **more})


@pytest.fixture(params=["file", "table"])
def source(request, deck, erp):
    """Holds the rows, each of a site, an account and an amount."""

    def holding(*rows):
        numbered = [(number, *row) for number, row in enumerate(rows, 1)]
        if request.param == "file":
            deck.write("gl.csv", "\n".join(["id,site,account,amount", *(",".join(map(str, row)) for row in numbered)]))
            return {"files": "gl.csv"}
        values = ", ".join(map(str, numbered))
        erp.sql(
            f"create table gl (id int, site text, account int, amount numeric(9,2)); insert into gl values {values}"
        )
        return "gl"

    return holding


def test_rules_map_flip_and_ignore_in_every_child(deck, dw, source):
    rules = [
        {"type": "like", "source": "7*", "target": "Sales*", "flip_sign": True},
        {"type": "multi", "source": {"account": "7*", "site": "Nice"}, "target": "Coast"},
        {"type": "explicit", "source": "799", "target": "IGNORE"},
    ]
    rows = source(("Lyon", 701, 2.5), ("Nice", 701, 4), ("Lyon", 799, 100), ("Metz", 799, 1))
    define(deck, rows, rules, split={"dimension": "site"})
    run = deck.run()
    assert report(run)["rows"] == {"read": 4, "loaded": 2, "rejected": 0, "ignored": 2}
    assert dw.sql("select account, amount from facts order by id") == [("Sales01", Decimal("-2.5")), ("Coast", 4)]


def test_unmapped_members_fail_the_load_and_a_retry_takes_new_rules(deck, dw, source):
    rows = source(("Lyon", 1, 1), ("Lyon", 8, 1), ("Lyon", 9, 1), ("Lyon", 8, 1))
    define(deck, rows, [{"type": "explicit", "source": "1", "target": "Cash"}])
    run = deck.run()
    assert run.status == "failed"
    assert 'column "account": "8" has no mapping rule. Unmapped: account "8", account "9".' in run.message
    define(deck, rows, [{"type": "between", "source": ["1", "10"], "target": "A*"}])
    assert deck.retry(run).status == "succeeded"
    assert dw.sql("select account from facts order by id") == [("A1",), ("A8",), ("A9",), ("A8",)]


def test_the_point_of_view_fills_constants_and_decides_which_rules_are_valid(deck, dw):
    deck.write("gl.csv", "id,day,account,amount\n1,31.01.2026,5,1\n2,01.02.2026,5,1\n")
    deck.apply(periods=PERIODS, categories=[{"name": "Actual", "target_scenario": "ACT"}])
    rules = [
        {"type": "explicit", "source": "5", "target": "Old", "valid_to": "2026-01-31"},
        {"type": "explicit", "source": "5", "target": "New", "valid_from": "2026-02-01"},
    ]
    columns = [
        *(each for each in COLUMNS if each["name"] != "site"),
        {"name": "tag", "value": "$LOCATION/$CATEGORY/$YEAR/$PERIOD/$FILE/$$"},
        {"name": "year", "from": "day", "expressions": [{"op": "date", "to": "year"}]},
    ]
    define(deck, {"files": "gl.csv", "period_column": "day"}, rules, columns=columns, category="Actual")
    assert deck.run().status == "succeeded"
    assert dw.sql("select account, tag, year from facts order by id") == [
        ("Old", "Lyon/ACT/FY26/Jan/gl.csv/$", "FY26"),
        ("New", "Lyon/ACT/FY26/Feb/gl.csv/$", "FY26"),
    ]
