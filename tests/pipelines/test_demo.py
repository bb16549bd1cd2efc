from concurrent.futures import ThreadPoolExecutor

import pytest
from django.db import connections

from connections.spec import CONNECTION, Connection, ensure_warehouse
from console import definitions
from console.models import Definition
from integrations.spec import INTEGRATION
from pipelines.demo.install import install
from pipelines.spec import PIPELINE, Pipeline
from tests.support.boards import stored


@pytest.fixture
def warehouse(db, settings, dw):
    settings.WAREHOUSE_URL = dw.url
    ensure_warehouse()
    return dw


def schemas(warehouse):
    return warehouse.sql("select nspname from pg_namespace where nspname = 'demo'")


def test_the_ledger_is_big_balanced_and_skewed(admin_client, warehouse):
    assert "Add the demo" in admin_client.get("/").text
    assert admin_client.post("/pipelines/demo/").url == definitions.find(PIPELINE, "DEMO").get_absolute_url()
    sizes = [rows for (rows,) in warehouse.sql("select count(*) from demo.journal_lines group by entity")]
    assert 290_000 < sum(sizes) < 310_000
    assert max(sizes) > 10 * min(sizes)
    assert not warehouse.sql("select from demo.journal_lines group by journal having sum(debit) <> sum(credit)")
    assert warehouse.sql("select count(distinct period) from demo.journal_lines") == [(12,)]
    assert "Open the demo pipeline" in admin_client.get("/").text


def test_the_trial_balance_loads_balanced_and_alike_twice(deck, warehouse):
    install()
    for _ in range(2):
        run = deck.run("integration", "Demo subsidiaries")
        assert (run.status, run.loaded) == ("succeeded", 33), run.message
        assert "Check passed" in deck.log(run)
        balances = "select entity, period, count(*), sum(amount) from demo.subsidiaries group by 1, 2 order by 1"
        assert warehouse.sql(balances) == [(entity, "Dec-05", 7, 0) for entity in ("AT01", "DE01", "DE02")]


def test_the_invoices_load_once(deck, warehouse):
    install()
    runs = [deck.run("integration", "Demo invoices") for _ in range(2)]
    assert [(run.status, run.loaded) for run in runs] == [("succeeded", 6), ("succeeded", 0)]


def test_the_cube_loads_balanced(deck, warehouse):
    install()
    assert deck.run("object", "Demo balances").status == "succeeded"
    assert warehouse.sql("select count(distinct period), sum(amount) from demo.balance_cube") == [(12, 0)]


def test_two_clicks_at_once_add_one_demo(transactional_db, warehouse):
    def click(_):
        try:
            return install().pk
        finally:
            connections.close_all()

    with ThreadPoolExecutor() as pool:
        first, second = pool.map(click, range(2))
    assert first == second


def test_adding_it_again_keeps_edits_and_restores_a_deleted_pipeline(warehouse):
    demo = install()
    warehouse.sql("delete from demo.journal_lines where journal > 1")
    definitions.change(PIPELINE, demo, lambda old: Pipeline(code="DEMO", stages=old.stages[:1]))
    assert len(stored(install()).stages) == 1
    definitions.delete(demo)
    assert len(stored(install()).stages) == 4
    assert warehouse.sql("select max(journal) from demo.journal_lines") == [(1,)]


@pytest.mark.parametrize("own", ["schema", "file", "integration", "pipeline"])
def test_a_name_that_the_administrator_uses_stops_it_before_any_change(admin_client, warehouse, home, own):
    if own == "schema":
        warehouse.sql("create schema demo")
    elif own == "file":
        (home.inbox / "Demo").mkdir()
        (home.inbox / "Demo" / "Budget.csv").write_text("mine")
    elif own == "integration":
        keys = {"source": {"files": "a.csv"}, "target": {"connection": "warehouse", "table": "mine"}}
        spec = definitions.parse(INTEGRATION, {"name": "Demo ledger", "export_mode": "append", **keys})
        definitions.save(INTEGRATION, spec)
    else:
        definitions.save(PIPELINE, Pipeline(code="DEMO"))

    def state():
        files = {path: path.read_bytes() for path in home.inbox.rglob("*.csv")}
        return list(Definition.objects.values()), files, schemas(warehouse)

    before = state()
    assert f"It would overwrite your {own}" in admin_client.post("/pipelines/demo/", follow=True).text
    assert state() == before


@pytest.mark.parametrize("lacking", ["embedded server", "built-in connection"])
def test_without_the_built_in_warehouse_it_is_not_offered(admin_client, warehouse, settings, lacking):
    if lacking == "embedded server":
        settings.WAREHOUSE_URL = ""
    else:
        definitions.save_all([(CONNECTION, Connection(name="warehouse", url=warehouse.url))])
    assert "Add the demo" not in admin_client.get("/").text
    assert "needs the built-in warehouse" in admin_client.post("/pipelines/demo/", follow=True).text
    assert not schemas(warehouse)
