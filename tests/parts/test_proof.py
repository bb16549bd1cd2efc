import pytest

from console.errors import RefusedError
from integrations.children.alone import find_child, start_alone

EACH = {"dimension": "ledger", "publish_each": True}
TARGET = {"table": "t", "key": ["ledger", "cell"], "amounts": ["amount"]}
OTHERS = [{"name": "cell"}, {"name": "amount"}]
DATED = {"table": "t", "period_column": "day"}
PERIODS = [
    {"name": f"Jan-{y}", "target_period": "Jan", "year": f"20{y}", "start": f"20{y}-01-01", "end": f"20{y}-01-31"}
    for y in (25, 26)
]


@pytest.fixture(autouse=True)
def ledgers(erp):
    erp.sql(
        """create table t(ledger text, cell text, day date, amount int);
           insert into t values ('A', 'Cash', '2025-01-05', 100), ('B', 'Cash', '2026-01-05', 23)"""
    )


def test_one_of_two_ledgers_that_feed_a_cell_cannot_run_alone(deck, dw):
    deck.define("t", TARGET | {"key": ["cell"]}, "merge", {"dimension": "ledger"}, columns=OTHERS)
    deck.run()
    with pytest.raises(RefusedError, match=r'Load-B cannot run alone\. "ledger" is not loaded'):
        start_alone(find_child("Load-B"), {}, "a test")
    assert dw.sql("table t") == [("Cash", 123)]


@pytest.mark.parametrize(
    "changes, reason",
    [
        ({"export_mode": "append"}, "With Append"),
        ({"export_mode": "accumulate"}, "With Accumulate"),
        ({"target": TARGET | {"key": ["cell"]}}, '"ledger" is not part of the key'),
        ({"export_mode": "replace", "target": TARGET | {"clear_region": "all"}}, "the whole table"),
        ({"export_mode": "replace", "target": TARGET | {"clear_region": ["cell"]}}, 'does not take "ledger"'),
        ({"columns": [{"name": "ledger", "expressions": [{"op": "trim"}]}, *OTHERS]}, "is computed"),
        ({"location": "Mapped"}, "has mapping rules"),
        ({"mode": "standard"}, "Standard mode"),
        ({"checks": [{"type": "row_count", "within_percent": 5}]}, "judges the whole load"),
        ({"checks": [{"type": "balance", "by": ["cell"]}]}, 'not per "ledger"'),
        ({"split": EACH | {"method": "auto"}}, "any second column"),
        ({"split": EACH | {"method": "auto", "cut_by": "day"}}, '"day" is not part of the key'),
        ({"source": {"files": "t.csv"}, "columns": [{"name": "ledger", "type": "integer"}, *OTHERS]}, "010 and 10"),
        (
            {
                "source": DATED,
                "split": EACH | {"dimension": "Period"},
                "columns": [{"name": "ledger", "value": "$PERIOD"}, *OTHERS],
            },
            "spells Jan-25 and Jan-26 alike",
        ),
    ],
)
def test_a_definitions_file_is_refused_with_the_reason(deck, changes, reason):
    rules = {"ledger": [{"type": "like", "source": "*", "target": "GL"}]}
    deck.apply(periods=PERIODS, locations=[{"name": "Mapped", "mappings": rules}])
    with pytest.raises(RefusedError, match=f"cannot be published as they finish.*{reason}"):
        deck.define(**{"source": "t", "target": TARGET, "export_mode": "merge", "split": EACH} | changes)


def test_a_run_variable_cannot_get_round_the_proof(deck):
    deck.define("t", TARGET, "merge", EACH)
    with pytest.raises(RefusedError, match="With Accumulate"):
        deck.start(EXPORTMODE="accumulate")


@pytest.mark.parametrize("type_, reason", [("text collate blind", "collation"), ("char(3)", "character(3)")])
def test_the_run_asks_the_real_target(deck, dw, type_, reason):
    dw.sql(
        f"""create collation blind (provider = icu, locale = 'und-u-ks-level2', deterministic = false);
            create table t(ledger {type_}, cell text, day date, amount int)"""
    )
    deck.define("t", TARGET, "merge", EACH)
    run = deck.run()
    assert (run.status, reason in run.message, dw.sql("table t")) == ("failed", True, [])
    deck.define("t", TARGET, "merge", {"dimension": "ledger"})
    deck.run()
    with pytest.raises(RefusedError, match="cannot run alone"):
        start_alone(find_child("Load-A"), {}, "a test")


def test_periods_can_be_carried_by_the_date_itself(deck, dw):
    deck.apply(periods=PERIODS)
    deck.define(DATED, TARGET | {"key": ["day"]}, "merge", EACH | {"dimension": "Period"})
    assert deck.children(deck.run()) == {"Load-Jan-25": "succeeded", "Load-Jan-26": "succeeded"}
    dw.sql("delete from t")
    deck.finish(start_alone(find_child("Load-Jan-26"), {}, "a test"))
    assert dw.sql("select amount from t") == [(23,)]
