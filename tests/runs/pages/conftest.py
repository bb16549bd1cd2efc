import re
from html import unescape

import pytest

LEDGER = """
    create table ledger (entity text, period text, amount numeric(24,2));
    insert into ledger values ('E1', 'Jan', 12345678901234567890.01), ('E2', 'Jan', -4), ('E2', 'Feb', 0.10),
                              (null, 'Feb', 7)
"""


@pytest.fixture
def ledger(erp):
    erp.sql(LEDGER)


@pytest.fixture
def split(deck, ledger):
    """Defines the pipeline `P`, which splits the ledger by entity."""

    def define(mode="append", source="ledger", **target):
        deck.define(source, {"table": "facts", "amounts": ["amount"], **target}, mode, {"dimension": "entity"})

    return define


@pytest.fixture
def read(admin_client):
    """The words on a page."""

    def words(url, **headers):
        response = admin_client.get(url, headers=headers)
        assert response.status_code == 200
        return " ".join(unescape(re.sub(r"<[^>]*>", " ", response.text)).split())

    return words
