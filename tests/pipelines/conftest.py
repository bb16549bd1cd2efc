import secrets

import pytest

from connections.spec import CONNECTION, Connection
from console import definitions
from integrations.spec import INTEGRATION
from pipelines.spec import PIPELINE


@pytest.fixture
def ledger(erp, dw):
    erp.sql("""
        create table ledger (entity text, period text, amount numeric(18,2));
        insert into ledger values ('E1', 'Jan', 10.50), ('E2', 'Jan', -4), ('E2', 'Feb', 1200), ('E3', 'Feb', 7)
    """)


@pytest.fixture
def integrations():
    """Both read `ledger`. Only Balances has a key and a clear region."""
    source = {"connection": "erp", "table": "ledger"}
    keyed = {"key": ["entity", "period"], "amounts": ["amount"], "clear_region": ["period"]}
    return [
        {"name": "Lines", "source": source, "target": {"connection": "dw", "table": "lines"}, "export_mode": "append"},
        {
            "name": "Balances",
            "source": source,
            "target": {"connection": "dw", "table": "balances", **keyed},
            "export_mode": "merge",
        },
    ]


@pytest.fixture
def stages():
    def job(title, **keys):
        return {"type": "integration", "title": title, "integration": "Balances", "id": title.lower()} | keys

    split = {"type": "smart_split", "dimension": "entity", "method": "single"}
    return [
        {"name": "first", "jobs": [job("A", **split), job("B"), job("C")]},
        {"name": "second", "jobs": [job("D")]},
        {"name": "third"},
    ]


@pytest.fixture
def define(db, erp, dw, integrations):
    """Saves a pipeline as a definitions file would."""
    for each in (erp, dw):
        definitions.save(CONNECTION, Connection(name=each.name, url=each.url))
    for each in integrations:
        definitions.save(INTEGRATION, definitions.parse(INTEGRATION, each))
    return lambda **keys: definitions.save(PIPELINE, definitions.parse(PIPELINE, {"code": "CLOSE"} | keys))


@pytest.fixture
def pipeline(define, stages):
    return define(stages=stages)


@pytest.fixture
def apply_board(console, integrations):
    """Gives this test a pipeline of its own in the running console, and returns its code."""
    code = f"BOARD_{secrets.token_hex(3)}"

    def apply(stages):
        pipeline = {"code": code, "name": "Month-end close", "stages": stages}
        console.apply({"integrations": integrations, "pipelines": [pipeline]})
        return code

    return apply


@pytest.fixture
def board(page, apply_board, stages, ledger):
    code = apply_board(stages)
    page.goto(f"/pipelines/?q={code}")
    page.get_by_role("link", name=code, exact=True).click()
    page.wait_for_url("**/pipelines/*/")
    return page
