import pytest
from msgspec import structs

from console import definitions
from console.errors import RefusedError
from console.kinds import KINDS
from runs.undoing import undo_run
from tests.support.ledgers import Ledger

KEY = ["entity", "period", "account"]
LOCKED = "The point of view Paris / Actual / Jan is locked"


@pytest.fixture
def ledger(deck, dw):
    return Ledger(deck, dw)


@pytest.fixture
def closed(ledger):
    """Paris has loaded January and February, and January is locked."""
    ledger.define_for("Paris", "Paris", key=KEY)
    ledger.loads("Paris", "FR - Bank 1", STARTPERIOD="Jan")
    ledger.loads("Paris", "FR - Bank 2", STARTPERIOD="Feb")
    ledger.lock("Paris", "Jan")
    return ledger


@pytest.mark.parametrize("mode", ["replace", "merge", "append", "accumulate", "subtract"])
@pytest.mark.parametrize("row", ["FR Jan Bank 5", "FR Jan Rent 5"])
def test_a_load_with_no_point_of_view_cannot_change_locked_rows_in_any_mode(closed, mode, row):
    closed.define("Other", mode, key=KEY, allow_clearing_others=True)
    assert LOCKED in closed.refusal("Other", row)
    assert LOCKED in closed.forecast("Other").problems[0]
    closed.loads("Other", "IT Jan Bank 5", "FR Mar Bank 5")


@pytest.mark.parametrize("region", ["all", ["entity"], [{"column": "entity", "members": ["FR"]}]])
def test_no_region_reaches_a_locked_period(closed, region):
    closed.define_for("Paris", "Paris", clear_region=region)
    assert LOCKED in closed.refusal("Paris", "FR - Bank 5", STARTPERIOD="Feb")
    closed.lock("Paris", "Jan", locked=False)
    closed.loads("Paris", "FR - Bank 5", STARTPERIOD="Feb")
    assert closed.rows == {"FR Feb Bank 5"}


def test_other_periods_and_locations_go_through(closed):
    closed.define_for("Rome", "Rome")
    for amount in (3, 4):
        closed.loads("Paris", f"FR - Bank {amount}", STARTPERIOD="Feb")
        closed.loads("Rome", f"IT - Bank {amount}", STARTPERIOD="Jan")
    assert closed.rows == {"FR Jan Bank 1", "FR Feb Bank 4", "IT Jan Bank 4"}
    assert LOCKED in closed.refusal("Rome", "FR - Rent 5", STARTPERIOD="Jan", EXPORTMODE="append")


def test_another_category_goes_through(ledger, dw):
    dw.sql("alter table ledger add scenario text")
    columns = [{"name": name} for name in ledger.header.split(",")] + [{"name": "scenario", "value": "$CATEGORY"}]
    for category in ("Actual", "Budget"):
        ledger.define(category, more=ledger.point_of_view("Paris", category) | {"columns": columns})
        ledger.loads(category, "FR Jan Bank 1")
    ledger.lock("Paris", "Jan")
    ledger.loads("Budget", "FR Jan Bank 2")
    assert LOCKED in ledger.refusal("Actual", "IT Jan Bank 2")
    ledger.loads("Actual", "FR Feb Bank 3")


def test_a_lock_that_is_set_during_a_run_stops_it(closed, deck):
    closed.write("Paris", "FR - Bank 5")
    run = deck.start("integration", "Paris", STARTPERIOD="Feb")
    closed.lock("Paris", "Feb")
    assert "Paris / Actual / Feb is locked" in deck.finish(run).message


def test_a_key_cannot_move_a_row_out_of_a_locked_period(closed):
    closed.define("Other", "merge", key=["account", "amount"], amounts=[])
    assert LOCKED in closed.refusal("Other", "IT Mar Bank 1")


def test_a_lock_holds_when_its_location_and_period_are_renamed(closed):
    for kind, old, new in (("location", "Paris", "Lyon"), ("period", "Jan", "P1"), ("category", "Actual", "Real")):
        found = definitions.find(KINDS[kind], old)
        definitions.change(KINDS[kind], found, lambda it, new=new: structs.replace(it, name=new))
    closed.define("Other", allow_clearing_others=True)
    assert "Lyon / Real / P1 is locked" in closed.refusal("Other", "FR Jan Bank 5")


def test_a_quick_load_is_judged_by_the_periods_that_its_source_holds(ledger):
    ledger.define("A", more=ledger.point_of_view("Paris"), source={"period_code_column": "period"})
    ledger.loads("A", "FR Jan Bank 1", "FR Feb Bank 2")
    ledger.lock("Paris", "Jan")
    ledger.loads("A", "FR Feb Bank 3")
    assert LOCKED in ledger.refusal("A", "FR Feb Bank 4", "IT Jan Bank 4")


def test_a_date_column_can_be_the_marked_period(ledger, dw):
    dw.sql("alter table ledger alter period type date using null")
    ledger.define("A", more=ledger.point_of_view("Paris"))
    ledger.lock("Paris", "Jan")
    ledger.loads("A", "FR 2026-02-01 Bank 1", "FR 2025-01-31 Bank 1")
    assert LOCKED in ledger.refusal("A", "FR 2026-01-31 Bank 1")


def test_a_standard_load_of_several_periods_is_locked_period_by_period(ledger):
    ledger.define_standard("A", "Paris")
    ledger.loads("A", "FR Jan Bank 1", "FR Feb Bank 2", STARTPERIOD="Jan", ENDPERIOD="Feb")
    ledger.lock("Paris", "Jan")
    ledger.loads("A", "FR Feb Bank 3", STARTPERIOD="Feb")
    with pytest.raises(RefusedError, match="Jan"):
        ledger.run("A", "FR Jan Bank 4", STARTPERIOD="Jan")
    assert ledger.rows == {"FR Jan Bank 1", "FR Feb Bank 3"}


def test_rows_that_cannot_be_told_apart_are_taken_to_be_locked(ledger):
    for name in ("Paris", "Rome"):
        ledger.define(name, "merge", ledger.point_of_view(name), marks={}, key=KEY)
    ledger.define("Other", "append", marks={})
    ledger.loads("Paris", "FR Jan Bank 1", STARTPERIOD="Jan")
    ledger.lock("Paris", "Jan")
    ledger.loads("Rome", "IT Jan Bank 1", STARTPERIOD="Jan")
    ledger.loads("Paris", "FR Feb Bank 1", STARTPERIOD="Feb")
    assert "as far as the table's marked columns tell" in ledger.refusal("Rome", "IT Jan Bank 2", STARTPERIOD="Jan")
    assert LOCKED in ledger.refusal("Other", "DE Mar Bank 1")
    assert "no marked column says which" in ledger.refusal("Paris", "FR Mar Bank 1")


def test_marking_the_period_afterwards_frees_the_other_periods(ledger):
    ledger.define("A", "merge", ledger.point_of_view("Paris"), marks={}, key=KEY)
    ledger.loads("A", "FR Jan Bank 1", STARTPERIOD="Jan")
    ledger.loads("A", "FR Feb Bank 2", STARTPERIOD="Feb")
    ledger.lock("Paris", "Jan")
    ledger.define("A", "merge", ledger.point_of_view("Paris"), key=KEY)
    ledger.loads("A", "FR Feb Bank 3", STARTPERIOD="Feb")
    assert LOCKED in ledger.refusal("A", "FR Jan Bank 4", STARTPERIOD="Feb")


def test_rows_from_before_splitdeck_are_locked_for_the_location_that_would_clear_them(ledger, dw):
    dw.sql("insert into ledger values ('FR','Jan','Old',1)")
    ledger.define_for("A", "Paris", clear_region=["entity"])
    ledger.lock("Paris", "Jan")
    assert LOCKED in ledger.refusal("A", "FR - Bank 2", STARTPERIOD="Feb")


def test_an_undo_cannot_change_rows_that_another_point_of_view_has_locked(ledger, deck):
    ledger.define_standard("A", "Rome", "append")
    ledger.define_for("B", "Paris", mode="append")
    ledger.loads("B", "FR - Bank 1", STARTPERIOD="Jan")
    run = ledger.loads("A", "FR Jan Rent 2", STARTPERIOD="Jan")
    ledger.lock("Paris", "Jan")
    assert LOCKED in deck.finish(undo_run(run, "a test")).message
    assert len(ledger.rows) == 2
