import pytest

from console.errors import RefusedError

MONTHS = {"Jan": ("01-01", "01-31"), "Feb": ("02-01", "02-28"), "Mar": ("03-01", "03-31")}


@pytest.fixture
def books(deck, erp):
    """Defines the batch Close around the Standard integration Books, which has one row a month."""
    erp.sql(
        "create table books(day date, currency text, amount numeric);"
        "insert into books values ('2026-01-09', 'SEK', 1), ('2026-02-09', 'SEK', 20), ('2026-03-09', 'SEK', 300)"
    )
    plan_types = [{"name": "Plan1", "table": "one"}, {"name": "Plan2", "table": "two"}]
    deck.apply(
        periods=[{"name": n, "start": f"2026-{a}", "end": f"2026-{b}", "year": "FY26"} for n, (a, b) in MONTHS.items()],
        categories=[{"name": "Actual"}],
        locations=[{"name": "Paris"}],
        applications=[{"name": "GL", "connection": "dw", "plan_types": plan_types, "default_pov": {"period": "Mar"}}],
    )

    def define(integration=None, **parameters):
        own = {
            "name": "Books",
            "mode": "standard",
            "application": "GL",
            "location": "Paris",
            "category": "Actual",
            "source": {"connection": "erp", "table": "books", "period_column": "day"},
            "target": {"connection": "dw", "table": "one", "key": ["day"], "amounts": ["amount"]},
            "export_mode": "merge",
        }
        batch = {"name": "Close", "type": "data", "application": "GL", "jobs": ["Books"], **parameters}
        deck.apply(integrations=[own | (integration or {})], batches=[batch])

    return define


@pytest.fixture
def total(deck, dw):
    def after_a_run(kind="batch", name="Close", table="one", **variables):
        run = deck.run(kind, name, **variables)
        assert run.status == "succeeded", run.message
        return dw.sql("select to_regclass(%s)", [table])[0][0] and dw.sql(f"select sum(amount) from {table}")[0][0]

    return after_a_run


@pytest.mark.parametrize(
    ("parameters", "expected"),
    [
        ({"start_period": "Jan", "end_period": "Feb"}, 21),
        ({"start_period": "2026-02-14", "end_period": "2026-03-01"}, 320),
        ({"pov_period": True}, 300),
    ],
)
def test_the_periods_come_from_names_dates_or_the_point_of_view(books, total, parameters, expected):
    books(**parameters)
    assert total() == expected


def test_a_date_outside_the_calendar_is_named(deck, books):
    books(start_period="2031-01-01")
    with pytest.raises(RefusedError, match="No period holds 2031-01-01"):
        deck.start("batch", "Close")


@pytest.mark.parametrize(
    ("parameters", "expected"), [({}, 1), ({"pov_period": True}, 300), ({"start_period": "Feb"}, 20)]
)
@pytest.mark.parametrize("caller", ["pipeline", "batch"])
def test_a_batch_takes_from_its_caller_only_what_it_leaves_unset(deck, books, total, caller, parameters, expected):
    books(**parameters)
    stages = [{"name": "one", "jobs": [{"type": "batch", "batch": "Close"}]}]
    deck.apply(pipelines=[{"code": "P", "stages": stages}], batches=[{"name": "P", "type": "batch", "jobs": ["Close"]}])
    assert total(caller, "P", STARTPERIOD="Jan") == expected


def test_a_variable_for_the_batch_itself_replaces_both_of_its_periods(books, total):
    books(start_period="Jan", end_period="Mar")
    assert total(STARTPERIOD="Feb") == 20


def test_rows_can_be_imported_in_one_run_and_exported_in_another(books, total, erp):
    books(start_period="Feb", export_to_target=False)
    assert not total()
    erp.sql("update books set amount = 7")
    books(start_period="Feb", import_from_source=False)
    assert total() == 20


def test_the_modes_replace_those_of_the_jobs(books, total):
    books(start_period="Feb", import_mode="Append")
    assert (total(), total()) == (20, 40)
    books(start_period="Jan", export_mode="Add Data")
    assert (total(), total()) == (41, 42)


def test_the_plan_type_chooses_the_table(books, total, dw):
    books(start_period="Feb", plan_type="Plan2")
    assert total(table="two") == 20
    assert dw.sql("select to_regclass('one')") == [(None,)]
    books(start_period="Feb")
    assert total() == 20
    with pytest.raises(RefusedError, match="It has Plan1, Plan2"):
        books(plan_type="Plan3")


def test_exchange_rates_are_extracted_only_when_asked(deck, erp, books, total):
    erp.sql("""create table fx as select 'Feb' period, 'SEK' "from", 'EUR' "to", 0.5 average""")
    loader = {"name": "Fx", "source": {"connection": "erp", "table": "fx"}, "target": {"rates": "Rates"}}
    deck.apply(
        rate_tables=[{"name": "Rates", "rates": [{"period": "Feb", "from": "SEK", "to": "EUR", "average": "0.1"}]}],
        integrations=[loader | {"export_mode": "merge"}],
    )
    converting = {"currency": {"rates": "Rates", "column": "currency", "to": "EUR"}}
    books(converting, start_period="Feb")
    assert total() == 2
    books(converting, start_period="Feb", extract_exchange_rate=True)
    assert total() == 10


def test_one_batch_loads_members_and_then_the_data_that_needs_them(deck, books, total):
    deck.write("currencies.csv", "name,parent\nSEK,\n")
    members = {"name": "Members", "source": {"files": "currencies.csv"}, "target": {"dimension": "Currency"}}
    deck.apply(dimensions=[{"name": "Currency"}], integrations=[members | {"export_mode": "merge"}])
    target = {"connection": "dw", "table": "one", "key": ["day"], "amounts": ["amount"]}
    checked = {"target": target | {"dimensions": {"currency": "Currency"}}}
    books(checked, jobs=["Members", "Books"], start_period="Jan", export_mode="accumulate")
    assert total() == 1
