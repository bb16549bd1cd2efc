import pytest

from runs.undoing import undo_run
from tests.support.ledgers import MARKS, Ledger


@pytest.fixture
def ledger(deck, dw):
    return Ledger(deck, dw)


def test_a_vanished_entity_leaves_nothing_stale_and_one_month_never_clears_the_year(ledger):
    ledger.define("A")
    ledger.loads("A", "US Jan Bank 1", "FR Jan Bank 2", "FR Feb Bank 3")
    ledger.loads("A", "US Jan Rent 4")
    assert ledger.rows == {"US Jan Rent 4", "FR Feb Bank 3"}


def test_rows_that_were_there_before_are_cleared_only_with_their_own_combination(ledger, dw):
    dw.sql("insert into ledger values ('US','Jan','Old',1), ('IT','Jan','Old',2)")
    ledger.define("A")
    ledger.loads("A", "US Jan Bank 1")
    ledger.loads("A", "FR Jan Bank 1")
    assert ledger.rows == {"FR Jan Bank 1", "IT Jan Old 2"}


@pytest.mark.parametrize("mode", ["merge", "append", "accumulate"])
def test_what_it_loaded_in_another_mode_is_replaced_too(ledger, mode):
    ledger.define("A", key=["entity", "period", "account"])
    ledger.loads("A", "FR Jan Bank 2", "FR Feb Bank 3", EXPORTMODE=mode)
    ledger.loads("A", "US Jan Bank 1")
    assert ledger.rows == {"US Jan Bank 1", "FR Feb Bank 3"}


def test_another_scenario_and_another_year_stay(ledger, dw):
    dw.sql("alter table ledger add scenario text, add year integer")
    ledger.header += ",scenario,year"
    ledger.define("A", marks=MARKS | {"scenario": "scenario", "year": "year"})
    ledger.loads("A", "FR Jan Bank 1 Plan 2026", "FR Jan Bank 2 Real 2025", "FR Jan Bank 3 Real 2026")
    ledger.loads("A", "US Jan Bank 4 Real 2026")
    assert ledger.rows == {"FR Jan Bank 1 Plan 2026", "FR Jan Bank 2 Real 2025", "US Jan Bank 4 Real 2026"}


def test_a_region_without_the_period_clears_the_whole_year(ledger):
    ledger.define("A", clear_region=["entity"])
    ledger.loads("A", "US Jan Bank 1", "US Feb Bank 2", "FR Jan Bank 3", "IT Feb Bank 4")
    ledger.loads("A", "US Jan Bank 5")
    assert ledger.rows == {"US Jan Bank 5", "IT Feb Bank 4"}


def test_without_marks_a_region_is_only_what_the_load_holds(ledger):
    ledger.define("A", marks={}, clear_region=["entity", "period"])
    ledger.loads("A", "US Jan Bank 1", "FR Jan Bank 2")
    ledger.loads("A", "US Jan Bank 3")
    assert ledger.rows == {"US Jan Bank 3", "FR Jan Bank 2"}


def test_null_is_a_member_like_any_other(ledger):
    ledger.define("A")
    ledger.loads("A", "- Jan Bank 1", "US - Bank 2", "FR - Bank 3")
    ledger.loads("A", "US Jan Bank 4", "US - Bank 5")
    assert ledger.rows == {"US Jan Bank 4", "US - Bank 5"}


def test_fixed_members_are_cleared_whether_or_not_the_load_has_them(ledger, dw):
    dw.sql("insert into ledger values ('FR','Jan','X',1), (null,'Jan','X',2), ('IT','Jan','X',3), ('FR','Feb','X',4)")
    ledger.define("A", clear_region=[{"column": "entity", "members": ["US", "FR", None]}, "period"])
    ledger.loads("A", "US Jan Bank 5")
    assert ledger.rows == {"US Jan Bank 5", "IT Jan X 3", "FR Feb X 4"}
    assert 'outside its clear region (entity = "IT")' in ledger.refusal("A", "US Jan Bank 5", "IT Jan Bank 6")


def test_a_member_function_is_read_when_the_load_runs(ledger, deck, dw):
    def europe(*countries):
        members = [{"name": "Europe"}, {"name": "US"}, *({"name": each, "parent": "Europe"} for each in countries)]
        deck.apply(dimensions=[{"name": "Places", "members": members}])

    europe("FR")
    dw.sql("insert into ledger values ('IT','Jan','X',1), ('US','Jan','X',2)")
    ledger.define("A", clear_region=[{"column": "entity", "function": "@Children(Europe)", "dimension": "Places"}])
    ledger.write("A", "FR Jan Bank 3")
    run = deck.start("integration", "A")
    europe("FR", "IT")
    assert deck.finish(run).status == "succeeded"
    assert ledger.rows == {"FR Jan Bank 3", "US Jan X 2"}

    ledger.define("A", clear_region=[{"column": "entity", "function": "Children(Asia)", "dimension": "Places"}])
    assert "Asia" in ledger.refusal("A", "FR Jan Bank 3")


def test_an_empty_source_clears_nothing_where_no_period_is_known(ledger):
    ledger.define("A")
    ledger.loads("A", "US Jan Bank 1")
    assert "came back empty" in ledger.refusal("A")
    ledger.define("A", allow_empty=True)
    ledger.loads("A")
    assert ledger.rows == {"US Jan Bank 1"}
    ledger.define("A", allow_empty=True, marks={"entity": "entity"})
    ledger.loads("A")
    assert ledger.rows == set()


def test_a_period_variable_marks_its_column_and_an_empty_source_clears_that_period(ledger):
    ledger.define_for("A", "Paris", marks={}, allow_empty=True)
    ledger.loads("A", "FR - Bank 1", STARTPERIOD="Jan")
    ledger.loads("A", "FR - Bank 2", STARTPERIOD="Feb")
    ledger.loads("A", STARTPERIOD="Jan")
    assert ledger.rows == {"FR Feb Bank 2"}


def test_a_standard_load_clears_a_period_for_which_the_source_has_no_rows_left(ledger):
    ledger.define_standard("A", "Paris")
    ledger.loads("A", "FR Jan Bank 1", "FR Feb Bank 2", "FR Mar Bank 3", STARTPERIOD="Jan", ENDPERIOD="Mar")
    ledger.loads("A", "FR Jan Bank 4", STARTPERIOD="Jan", ENDPERIOD="Feb")
    assert ledger.rows == {"FR Jan Bank 4", "FR Mar Bank 3"}


def test_the_default_region_does_not_let_a_month_clear_another_that_is_spelled_alike(ledger, deck):
    ledger.define_for("A", "Paris")
    next_year = {"name": "Jan27", "target_period": "Jan", "start": "2027-01-01", "end": "2027-01-31", "year": "FY27"}
    deck.apply(periods=[next_year])
    ledger.loads("A", "FR - Bank 1", STARTPERIOD="Jan")
    assert "loaded for Paris / Actual / Jan" in ledger.refusal("A", "FR - Bank 2", STARTPERIOD="Jan27")


def test_marks_that_are_added_later_cover_the_rows_of_a_table_that_it_filled_alone(ledger):
    ledger.define("A", mode="append", marks={})
    ledger.loads("A", "US Jan Bank 1", "FR Jan Bank 2")
    ledger.loads("A", "FR Feb Bank 3")
    ledger.define("A")
    ledger.loads("A", "US Jan Bank 4")
    assert ledger.rows == {"US Jan Bank 4", "FR Feb Bank 3"}


def test_marks_that_are_added_later_never_claim_rows_that_were_there_before(ledger, dw):
    dw.sql("insert into ledger values ('IT','Jan','Old',9)")
    ledger.define("A", mode="append", marks={})
    ledger.loads("A", "US Jan Bank 1")
    ledger.define("A")
    ledger.loads("A", "US Jan Bank 4")
    assert ledger.rows == {"US Jan Bank 4", "IT Jan Old 9"}


@pytest.mark.parametrize(
    "change",
    [
        "alter table ledger alter entity type varchar(9)",
        "delete from ledger where entity = 'x'; alter table ledger alter entity type integer using entity::integer",
        "alter table ledger rename to moved; alter table moved rename to ledger",
    ],
)
def test_earlier_combinations_survive_changes_to_the_table(ledger, dw, change):
    ledger.define("A")
    ledger.loads("A", "1 Jan Bank 1", "2 Jan Bank 2", "x Jan Bank 3")
    dw.sql(change)
    ledger.loads("A", "1 Jan Bank 4")
    assert ledger.rows == {"1 Jan Bank 4"}


def test_a_marked_column_can_be_dropped(ledger, dw):
    ledger.define("A")
    ledger.loads("A", "US Jan Bank 1", "FR Feb Bank 2")
    dw.sql("alter table ledger drop period")
    ledger.header = "entity,account,amount"
    ledger.define("A", marks={"entity": "entity"})
    ledger.loads("A", "US Bank 3")
    assert ledger.rows == {"US Bank 3"}


def test_a_table_that_is_made_again_starts_with_no_history(ledger, dw):
    ledger.define("A")
    ledger.loads("A", "FR Jan Bank 1")
    dw.sql("create table copy as table ledger; drop table ledger; alter table copy rename to ledger")
    ledger.loads("A", "US Jan Bank 2")
    assert ledger.rows == {"FR Jan Bank 1", "US Jan Bank 2"}
    assert ledger.records == {"targets": 1, "origins": 1, "holdings": 1}


def test_a_table_that_the_load_creates_is_recorded_too(ledger, dw):
    dw.sql("drop table ledger")
    ledger.define("A")
    ledger.loads("A", "US Jan Bank 1", "FR Jan Bank 2")
    ledger.loads("A", "US Jan Bank 3")
    assert ledger.rows == {"US Jan Bank 3"}


@pytest.mark.parametrize("mode", ["replace", "append"])
def test_records_grow_with_combinations_and_not_with_rows_or_runs(ledger, mode):
    ledger.define("A", mode=mode)
    for _ in range(3):
        ledger.loads("A", *(f"{entity} Jan {account} 1" for entity in ("US", "FR") for account in range(20)))
    assert ledger.records == {"targets": 1, "origins": 1, "holdings": 2}


def test_an_undo_gives_back_the_combinations_and_the_row_count_of_the_load_before(ledger, deck):
    ledger.define_standard("A", "Paris")
    ledger.define("B")
    ledger.loads("A", "US Jan Bank 1", "FR Jan Bank 2", STARTPERIOD="Jan")
    second = ledger.loads("A", "IT Jan Bank 3", STARTPERIOD="Jan")
    assert deck.finish(undo_run(second, "a test")).status == "succeeded"
    assert '"A"' in ledger.refusal("B", "FR Jan Bank 4")
    ledger.loads("B", "IT Jan Bank 4")
    more = ledger.point_of_view("Paris") | {"mode": "standard", "checks": [{"type": "row_count", "within_percent": 0}]}
    ledger.define("A", more=more, source={"period_code_column": "period"})
    ledger.loads("A", "US Jan Bank 5", "US Jan Rent 6", STARTPERIOD="Jan")
    assert ledger.rows == {"US Jan Bank 5", "US Jan Rent 6", "IT Jan Bank 4"}
