import pytest

from tests.support.dtps import BOOKINGS
from tests.support.requests import Warehouse


@pytest.fixture
def house(deck, erp, dw):
    erp.sql(BOOKINGS)
    return Warehouse(deck, dw)


@pytest.fixture
def dirty(house, erp):
    """The amount of BGO, in North, is no number."""
    erp.sql("alter table bookings alter amount type text; update bookings set amount = 'two' where site = 'BGO'")
    return house
