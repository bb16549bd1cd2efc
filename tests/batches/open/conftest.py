import pytest

from tests.support.drops import Drop


@pytest.fixture
def drop(deck, dw):
    return Drop(deck, dw)
