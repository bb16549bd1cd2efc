import pytest

from console.errors import RefusedError
from runs.runnables import runnable
from tests.support.ledgers import Ledger

UNBALANCED = ("US Jan Bank 10", "US Jan Rent -10", "FR Jan Bank 1200.50", "FR Jan Rent -0.25", "- Jan Bank -0.01")


@pytest.fixture
def ledger(deck, dw):
    return Ledger(deck, dw)


def checked(ledger, *checks, **target):
    ledger.define("A", more={"checks": list(checks)}, **target)


def test_a_balance_names_the_entities_and_their_differences(ledger):
    checked(ledger, {"type": "balance"})
    message = ledger.refusal("A", *UNBALANCED)
    assert 'per entity: entity = "FR" is off by 1,200.25; entity = NULL is off by -0.01.' in message
    assert ledger.forecast("A").problems == [message]


def test_a_balance_takes_a_tolerance_and_any_columns(ledger, deck):
    checked(ledger, {"type": "balance", "by": ["account"], "tolerance": "0.01"}, {"type": "balance", "by": []})
    run = ledger.loads("A", "US Jan Bank 5", "FR Jan Bank -4.99", "US Jan Rent -0.01")
    assert 'Check passed: "amount" balances to zero per account (within 0.01).' in deck.log(run)
    assert "the load is off by 0.01" in ledger.refusal("A", "US Jan Bank 0.01")


def test_a_long_list_of_differences_is_cut_short(ledger):
    checked(ledger, {"type": "balance"})
    assert "is off by 16, and 15 more." in ledger.refusal("A", *(f"E{n} Jan Bank {n}" for n in range(1, 26)))


def test_a_check_that_only_warns_lets_the_load_through(ledger):
    checked(ledger, {"type": "balance", "on_failure": "warn"})
    run = ledger.run("A", *UNBALANCED)
    assert (run.status, len(ledger.rows)) == ("warning", 5)
    assert "1,200.25" in run.message


def test_a_control_total_is_exact(ledger):
    checked(ledger, {"type": "control_total", "equals": "12345678901234567890123456789.01"})
    ledger.loads("A", "US Jan Bank 12345678901234567890123456789", "FR Jan Bank 0.01")
    assert "a difference of 0.01" in ledger.refusal("A", "US Jan Bank 12345678901234567890123456789.02")


@pytest.mark.parametrize("kind, name", [("integration", "A"), ("pipeline", "P")])
def test_a_control_total_can_come_from_the_run(ledger, deck, kind, name):
    checked(ledger, {"type": "control_total", "equals": "$TOTAL"})
    deck.apply(
        pipelines=[{"code": "P", "stages": [{"name": "s", "jobs": [{"type": "integration", "integration": "A"}]}]}]
    )
    ledger.write("A", "US Jan Bank 1200.5")
    assert "TOTAL" in [variable.name for variable in runnable(kind).variables(name, {})]
    assert deck.run(kind, name, TOTAL="1,200.50").status == "succeeded"
    assert "the control total is 7" in deck.run(kind, name, TOTAL="7").message
    for given, reason in ({}, "needs its control total"), ({"TOTAL": "1,200"}, "plain number"):
        with pytest.raises(RefusedError, match=reason):
            deck.start(kind, name, **given)


def test_the_row_count_is_compared_with_the_last_load_that_was_published(ledger, deck):
    def rows(count):
        return [f"US Jan {account} 1" for account in range(count)]

    checked(ledger, {"type": "row_count", "within_percent": 10})
    assert "no earlier load" in deck.log(ledger.loads("A", *rows(10)))
    assert "8, which is not within 10% of the last load's 10" in ledger.refusal("A", *rows(8))
    ledger.loads("A", *rows(9))
    assert "last load's 9" in ledger.refusal("A", *rows(10))


def test_checks_see_all_children_of_a_table_and_stop_a_new_table_from_being_made(deck, erp, dw):
    erp.sql("create table t(book text, amount numeric); insert into t values ('A', 5), ('B', -4)")
    checks = [{"type": "balance"}]
    deck.define("t", {"table": "t", "amounts": ["amount"]}, "append", {"dimension": "book"}, checks=checks)
    assert "off by 1" in deck.run().message
    assert dw.sql("select to_regclass('t')") == [(None,)]
    erp.sql("insert into t values ('B', -1)")
    assert deck.run().status == "succeeded"


@pytest.mark.parametrize(
    "check, target, reason",
    [
        ({"type": "balance"}, {"amounts": []}, "needs an amount"),
        ({"type": "balance"}, {"amounts": ["amount", "net"]}, "which of the target's amounts"),
        ({"type": "balance", "by": ["amount"]}, {}, "not an amount"),
        ({"type": "balance", "tolerance": "-1"}, {}, "cannot be negative"),
        ({"type": "balance", "equals": "1"}, {}, "does not apply"),
        ({"type": "control_total"}, {}, "plain number"),
        ({"type": "control_total", "equals": "NaN"}, {}, "plain number"),
        ({"type": "control_total", "equals": "$STARTPERIOD"}, {}, "another meaning"),
        ({"type": "row_count"}, {}, "The percentage"),
    ],
)
def test_a_check_that_cannot_work_is_refused_when_it_is_saved(ledger, check, target, reason):
    with pytest.raises(RefusedError, match=reason):
        checked(ledger, check, **target)
