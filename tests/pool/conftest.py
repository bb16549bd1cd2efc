import os
import time

import pytest

from runs.report import report

COLUMNS = [{"name": "entity"}, {"name": "amount", "type": "decimal"}]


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


@pytest.fixture
def pool(deck, dw):
    return Pool(deck, dw)


@pytest.fixture
def bundled(monkeypatch):
    """Even a few files make several bundles, of packages of two files."""
    monkeypatch.setattr("engine.pool.preparing.BUNDLE_BYTES", 1)
    monkeypatch.setattr("engine.pool.preparing.MAX_BUNDLE_FILES", 3)
    monkeypatch.setattr("engine.pool.bundles.FILES_AT_A_TIME", 2)
