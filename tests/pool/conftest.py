import os
import time

import pytest

from console.models import Definition
from runs.models import Run
from runs.report import report
from tests.support.ledgers import Ledger

COLUMNS = [{"name": "entity"}, {"name": "amount", "type": "decimal"}]
WITH_PERIOD = [*COLUMNS, {"name": "period", "value": "$PERIOD"}]
TARGET = {"key": ["period", "entity"], "clear_region": ["period"]}
JAN = {"STARTPERIOD": "Jan"}


class Pool:
    """The integration `Load`, which reads the folder `in`."""

    def __init__(self, deck, dw):
        self.deck, self.dw = deck, dw

    def define(self, mode="append", source=None, target=None, **more):
        source = {"files": "in/*.csv", **(source or {})}
        target = {"table": "lines", "amounts": ["amount"], **(target or {})}
        self.deck.define(source, target, mode, **{"columns": COLUMNS, **more})

    def write(self, **files):
        """Files that arrived a minute ago. A name without an ending gets .csv, and rows get a header."""
        for name, text in files.items():
            path = f"in/{name}" if "." in name else f"in/{name}.csv"
            is_rows = isinstance(text, list)
            self.deck.write(path, "entity,amount\n" + "".join(f"{row}\n" for row in text) if is_rows else text)
            os.utime(self.deck.inbox / path, (time.time() - 60,) * 2)

    def run(self, **variables):
        self.last = self.deck.run(**variables)
        return report(self.last)

    def fates(self, **variables):
        """Loaded, rejected and skipped."""
        done = self.run(**variables)
        assert done["status"] != "failed", done["message"]
        return tuple(done["files"].values())

    @property
    def message(self):
        return self.last.steps.get(load__isnull=False).message

    def rows(self):
        return [
            f"{entity},{amount}" for entity, amount in self.dw.sql("select entity, amount from lines order by 1, 2")
        ]

    def ledger(self):
        return self.dw.sql("select path, state from splitdeck_dw.files order by 1, 2")

    def leftovers(self):
        return self.dw.sql("select tablename from pg_tables where tablename like 'load\\_%%'")


class Files:
    def __init__(self, pool, client):
        self.pool, self.client = pool, client

    @property
    def url(self):
        return f"/integrations/{Definition.objects.get(kind='integration', name='Load').pk}/files/"

    def listed(self, **filters):
        return [(file.path, file.state) for file, *_ in self.client.get(self.url, filters).context.get("files", ())]

    def named(self, name, state, **pov):
        file, *_ = self.client.get(self.url, {"q": f"in/{name}", "state": state, **pov}).context["files"][0]
        return {"path": file.path, "id": file.id, "digest": file.digest, **pov}

    def answer(self, name, state, answer, **pov):
        self.client.post(f"{self.url}answer/", self.named(name, state, **pov) | {"answer": answer}, query_params=pov)

    def point_of_view(self, period):
        choices = self.client.get(self.url).context["form"].fields["pov"].choices
        return next(key for key, label in choices if label.endswith(period))

    def withdraw(self, name, **pov):
        self.client.post(f"{self.url}file/", query_params=self.named(name, "loaded", **pov))
        return self.pool.deck.finish(Run.objects.first())


@pytest.fixture
def files(pool, admin_client):
    return Files(pool, admin_client)


@pytest.fixture
def pool(deck, dw):
    return Pool(deck, dw)


@pytest.fixture
def define(pool):
    """In Standard mode."""
    pov = Ledger(pool.deck, pool.dw).point_of_view("Lyon")

    def define(mode="replace", source=None, target=TARGET, name="Load", **more):
        source = {"files": "in/*.csv"} | (source or {})
        target = {"table": "lines", "amounts": ["amount"]} | target
        keys = pov | {"mode": "standard", "columns": WITH_PERIOD, "import_mode": "append"} | more
        pool.deck.define(source, target, mode, name=name, **keys)

    return define


@pytest.fixture
def bundled(monkeypatch):
    """Even a few files make several bundles, of packages of two files."""
    monkeypatch.setattr("engine.pool.preparing.BUNDLE_BYTES", 1)
    monkeypatch.setattr("engine.pool.preparing.MAX_BUNDLE_FILES", 3)
    monkeypatch.setattr("engine.pool.bundles.FILES_AT_A_TIME", 2)
