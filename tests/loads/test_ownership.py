import secrets
import threading

import pytest
from django.db import connection
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st
from msgspec import structs

from console import definitions
from console.models import Definition
from integrations.spec import INTEGRATION
from runs.execution import perform
from tests.support.databases import query
from tests.support.ledgers import Ledger

KEY = ["entity", "period", "account"]


@pytest.fixture
def ledger(deck, dw):
    return Ledger(deck, dw)


def rename(old, new):
    definitions.change(INTEGRATION, definitions.find(INTEGRATION, old), lambda it: structs.replace(it, name=new))


def test_clearing_what_another_integration_loaded_is_refused_until_it_is_allowed(ledger):
    ledger.define("A")
    ledger.define("B")
    ledger.loads("A", "US Jan Bank 1", "FR Jan Bank 2")
    assert 'the integration "A" loaded (entity = "US", period = "Jan")' in ledger.refusal("B", "US Jan Rent 3")
    ledger.define("B", allow_clearing_others=True)
    ledger.loads("B", "US Jan Rent 3")
    ledger.loads("A", "FR Jan Bank 4")
    assert ledger.rows == {"US Jan Rent 3", "FR Jan Bank 4"}
    assert '"B"' in ledger.refusal("A", "US Jan Bank 1")


@pytest.mark.parametrize(
    "first",
    [
        {"mode": "append", "marks": {}},
        {"mode": "merge", "marks": {}, "key": KEY},
        {"marks": {}, "clear_region": ["entity"]},
        {"clear_region": [{"column": "entity", "members": ["US"]}]},
    ],
)
def test_integrations_of_different_entities_never_disturb_each_other(ledger, first):
    ledger.define("A", **first)
    ledger.loads("A", "US Jan Bank 1")
    ledger.define("B")
    for amount in (2, 3):
        ledger.loads("B", f"FR Jan Bank {amount}")
        ledger.loads("A", f"US Feb Bank{amount} 1")
    assert "FR Jan Bank 3" in ledger.rows
    assert '"A"' in ledger.refusal("B", "US Feb Bank 9")


def test_rows_from_before_are_not_taken_for_those_of_a_plain_neighbour(ledger, dw):
    dw.sql("insert into ledger values ('FR','Jan','Old',9)")
    ledger.define("A", "append", marks={})
    ledger.define("B")
    ledger.loads("A", "US Jan Bank 1")
    ledger.loads("B", "FR Jan Bank 2")
    assert ledger.rows == {"US Jan Bank 1", "FR Jan Bank 2"}


def test_a_plain_load_is_written_directly_and_is_still_guarded(ledger, deck, erp):
    erp.sql("create table lines as select 'US' as entity, 'Jan' as period, 'Bank' as account, 1::numeric as amount")
    deck.define("lines", "ledger", "append", name="A")
    assert "Staged" not in deck.log(deck.run())
    deck.define("lines", {"table": "ledger", "clear_region": "all"}, "replace", name="B")
    run = deck.run()
    assert 'the integration "A" loaded' in run.message
    assert "Staged" not in deck.log(run)


def test_a_column_that_one_of_them_leaves_to_its_default_tells_them_apart(ledger, dw):
    dw.sql("alter table ledger add origin text default 'GL'")
    ledger.define("A", "append")
    ledger.define("B", marks={"entity": "entity", "data_source": "origin"})
    for _ in range(2):
        ledger.header = "entity,period,account,amount,origin"
        ledger.loads("B", "US Jan Bank 2 Manual")
        ledger.header = Ledger.header
        ledger.loads("A", "US Jan Bank 1")
    ledger.header += ",origin"
    ledger.loads("B", "US Jan Bank 3 Manual")
    assert ledger.all_rows == ["US Jan Bank 1 GL", "US Jan Bank 1 GL", "US Jan Bank 3 Manual"]
    assert 'origin = "GL"' in ledger.refusal("B", "US Jan Bank 3 GL")


@pytest.mark.parametrize("removal", ["truncate ledger", "delete from ledger where entity = 'US'", "drop table ledger"])
@pytest.mark.parametrize("mode", ["replace", "merge"])
def test_records_of_rows_that_are_gone_refuse_nothing(ledger, dw, removal, mode):
    ledger.define("A")
    ledger.define("B", key=KEY)
    ledger.loads("A", "US Jan Bank 1", "FR Jan Bank 2")
    dw.sql(removal)
    ledger.loads("B", "US Jan Bank 3", EXPORTMODE=mode)
    ledger.loads("B", "US Jan Bank 4")
    ledger.loads("A", "FR Jan Bank 5")
    assert ledger.rows == {"US Jan Bank 4", "FR Jan Bank 5"}


def test_an_integration_is_known_after_a_renaming_and_after_its_home_is_rebuilt(ledger):
    ledger.define("A")
    ledger.loads("A", "US Jan Bank 1", "US Feb Bank 2")
    Definition.objects.filter(name="A").update(key="00000000-0000-0000-0000-000000000001")
    ledger.loads("A", "FR Jan Bank 3")
    rename("A", "Z")
    ledger.define("Z")
    ledger.loads("Z", "FR Feb Bank 4")
    assert ledger.rows == {"FR Jan Bank 3", "FR Feb Bank 4"}


def test_a_new_integration_does_not_inherit_the_rows_of_the_one_whose_name_it_takes(ledger):
    ledger.define("A")
    ledger.loads("A", "US Jan Bank 1")
    rename("A", "Z")
    ledger.define("A")
    ledger.loads("A", "FR Jan Bank 2")
    assert '"Z" loaded' in ledger.refusal("A", "US Jan Bank 3")


def test_rows_that_an_integration_with_another_role_may_have_loaded_are_kept(ledger, deck, dw):
    role, password = f"other_{secrets.token_hex(4)}", secrets.token_hex(8)
    query(dw.superuser_url, f"create role {role} login password '{password}'; create schema authorization {role}")
    query(dw.superuser_url, f"create schema splitdeck_{role} authorization {role}")
    dw.sql(f"grant usage on schema public to {role}; grant all on ledger to {role}")
    deck.apply(connections=[{"name": "other", "url": f"postgresql://{role}:{password}@{dw.url.split('@')[1]}"}])
    ledger.define("A")
    ledger.define("B", connection="other")
    for amount in (1, 2):
        ledger.loads("A", f"US Jan Bank {amount}")
        ledger.loads("B", f"FR Jan Bank {amount}")
    assert '"A" may have loaded (entity = "US"' in ledger.refusal("B", "US Jan Bank 3")


def test_of_two_loads_that_race_for_one_region_the_second_is_refused(ledger, deck):
    def work(task):
        perform(task)
        connection.close()

    for name in "AB":
        ledger.define(name)
        ledger.write(name, f"US Jan {name} 1")
    runs = [deck.start("integration", name) for name in "AB"]
    workers = [threading.Thread(target=work, args=[deck.next_task()]) for _ in runs]
    for worker in workers:
        worker.start()
    for worker in workers:
        worker.join()
    statuses = {name: deck.finish(run).status for name, run in zip("AB", runs, strict=True)}
    [winner] = [name for name, status in statuses.items() if status == "succeeded"]
    assert ledger.rows == {f"US Jan {winner} 1"}


REGIONS = {"default": [], "year": ["entity"], "period": ["period"], "all": "all"}
CELLS = st.tuples(st.sampled_from(["US", "FR", "-"]), st.sampled_from(["Jan", "Feb"]))
LOADS = st.tuples(
    st.sampled_from("AB"),
    st.sampled_from(["default", "default", "default", "append", *REGIONS]),
    st.sets(CELLS, min_size=1, max_size=3),
    st.sampled_from([False, False, True]),
)


def is_cleared(row, region, name, cells, table):
    """The plain model. A row is its loader, entity, period and text."""
    periods = {period for _, period in cells}
    combinations = cells | {(entity, period) for by, entity, period, _ in table if by == name and period in periods}
    return {
        "append": False,
        "all": True,
        "default": row[1:3] in combinations,
        "year": row[1] in {entity for entity, _ in combinations},
        "period": row[2] in periods,
    }[region]


@pytest.mark.long
@settings(max_examples=12, derandomize=True, deadline=None, suppress_health_check=list(HealthCheck))
@given(st.lists(LOADS, min_size=4, max_size=7))
def test_any_sequence_of_loads_by_two_integrations_does_what_a_plain_model_does(ledger, dw, loads):
    dw.sql("truncate ledger")
    table = []
    for number, (name, region, cells, is_allowed) in enumerate(loads):
        mode = "append" if region == "append" else "replace"
        ledger.define(name, mode, clear_region=REGIONS.get(region, []), allow_clearing_others=is_allowed)
        rows = [(name, entity, period, f"{entity} {period} {name} {number}") for entity, period in sorted(cells)]
        cleared = [row for row in table if is_cleared(row, region, name, cells, table)]
        is_refused = not is_allowed and any(row[0] != name for row in cleared)
        ledger.write(name, *(row[3] for row in rows))
        seen = ledger.forecast(name)
        run = ledger.deck.run("integration", name)
        table = table if is_refused else [row for row in table if row not in cleared] + rows
        assert (seen.verdict.cleared, seen.problems) == (len(cleared), [run.message] * is_refused)
        assert ledger.all_rows == sorted(row[3] for row in table)
