import pytest

from tests.support.replicating import Replicating


@pytest.fixture
def r(deck, erp, dw):
    return Replicating(deck, erp, dw)


@pytest.fixture
def documents(erp):
    erp.sql(
        """create table t(id int primary key, company text, year int, amount numeric(18,2));
           insert into t values (1, '0010', 2024, 1), (2, '2000', 2024, 2), (3, '2001', 2025, 3), (4, '5000', 2025, 4),
               (5, '7000', 2025, 5), (6, null, 2025, 6), (7, '10', 2020, 7)"""
    )
