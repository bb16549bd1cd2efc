import pytest

from tests.support.receivers import receiving_calls, receiving_mail


@pytest.fixture
def mailbox():
    with receiving_mail() as box:
        yield box


@pytest.fixture
def hook():
    with receiving_calls() as server:
        yield server


@pytest.fixture
def loading(deck, erp):
    """The integration Load and the pipeline P, which append two rows."""
    erp.sql("create table t as select n id from generate_series(1, 2) n")
    deck.define("t", "t", "append")
    return deck
