import pytest

from connections.spec import CONNECTION, Connection
from console import definitions
from integrations.spec import INTEGRATION

LEDGER = """
    create table ledger (entity text, period text, amount numeric(18,2));
    insert into ledger values ('E1', 'Jan', 10.50), ('E2', 'Jan', -4), ('E2', 'Feb', 1200), (null, 'Feb', 7)
"""


@pytest.fixture
def define(db, erp, dw):
    """Saves an integration as a definitions file would. By default it appends erp's `ledger` to dw's `facts`."""
    for each in (erp, dw):
        definitions.save(CONNECTION, Connection(name=each.name, url=each.url))

    def save(**keys):
        data = {
            "name": "GL",
            "source": {"connection": "erp", "table": "ledger"},
            "target": {"connection": "dw", "table": "facts"},
            "export_mode": "append",
        }
        return definitions.save(INTEGRATION, definitions.parse(INTEGRATION, data | keys))

    return save


@pytest.fixture
def ledger(erp):
    erp.sql(LEDGER)
