import pytest

from console import definitions
from replication.spec import REPLICATION

HEADERS = """
    create table headers (id int primary key, company text, year int, memo text);
    insert into headers values (1, '0010', 2013, 'a'), (2, '2000', 2014, 'b'), (3, '2500', 2013, 'c'),
        (4, '5000', 2015, 'd'), (5, '7000', 2013, 'e'), (6, '9100', 2016, 'f'), (7, null, 2013, 'g'),
        (8, '1000', 2011, 'old')
"""


@pytest.fixture
def headers(erp):
    erp.sql(HEADERS)


@pytest.fixture
def replicate(deck):
    """Defines the replication `R` of a table in erp, and loads it unless told not to."""

    def define(table="headers", filters=(), load=True, **more):
        source = {"connection": "erp", "table": table, "filters": list(filters)}
        target = {"connection": "dw", "table": table}
        deck.apply(replications=[{"name": "R", "source": source, "target": target, **more}])
        if load:
            run = deck.run("replication", "R")
            assert run.status == "succeeded", run.message
        return definitions.find(REPLICATION, "R")

    return define
