import sqlite3
from contextlib import closing

import pytest

from tests.support.mariadb import running_mariadb


@pytest.fixture(scope="session")
def mariadb_server():
    with running_mariadb() as server:
        yield server


@pytest.fixture
def mariadb(mariadb_server, deck):
    """Known as the connection `other`."""
    mariadb_server.empty()
    deck.apply(connections=[{"name": "other", "url": mariadb_server.url}])
    return mariadb_server


class Sqlite:
    def __init__(self, path):
        self.path = path

    def sql(self, text):
        with closing(sqlite3.connect(self.path)) as connection:
            connection.executescript(text)


@pytest.fixture
def sqlite(deck):
    """Known as the connection `other`."""
    deck.apply(connections=[{"name": "other", "url": "sqlite:///my%20books%3F.db"}])
    return Sqlite(deck.inbox / "my books?.db")


@pytest.fixture(params=["mariadb", "sqlite"])
def other(request, deck):
    return request.getfixturevalue(request.param)
