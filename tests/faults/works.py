"""What the console does while faults strike. Each work knows what its target must hold after each of its runs."""

import os
import random
import threading
import time
from contextlib import suppress

import psycopg

from tests.faults.site import new_token, until

LINES = 400
TOTAL = LINES * (LINES + 1) // 2
_SOURCE = f"""
    create table lines (id int primary key, entity int, amount numeric(18, 2));
    insert into lines select n, n % 4, n from generate_series(1, {LINES}) n;
    create table documents (id int primary key, company int, version int);
    insert into documents select n, n % 100, 0 from generate_series(1, 5000) n
"""
_TARGET = """
    create table split (id int primary key, entity int, amount numeric(18, 2));
    create table unsplit (like split including all);
    create table pooled (file int primary key, amount numeric(18, 2));
    create table quick (like pooled including all);
    create table standard (like pooled including all)
"""
_START_REPLICATION = """
from console.models import Definition
from replication import control
control.start(Definition.objects.get(kind="replication"))
"""
_CHANGES = (
    "insert into documents values (%(one)s + 5000, %(other)s %% 100, 0) on conflict do nothing",
    "update documents set company = %(other)s %% 100, version = version + 1 where id = %(one)s",
    "update documents set id = -id where id = %(one)s",
    "delete from documents where id = %(one)s",
)
_TRANSFER = """
    update lines set amount = amount + case id when %(one)s %% 200 + 1 then 0.07 else -0.07 end
    where id in (%(one)s %% 200 + 1, %(other)s %% 200 + 201)
"""


def _accumulating(name, source, key, **more):
    target = {"connection": "dw", "table": name.lower(), "key": [key], "amounts": ["amount"]}
    return {"name": name, "source": source, "target": target, "export_mode": "accumulate"} | more


def _object(name, source, extraction, **more):
    return {
        "name": name,
        "connection": "dw",
        "table": name.lower(),
        "columns": [{"name": "id", "type": "integer"}, {"name": "entity"}, {"name": "amount", "type": "decimal"}],
        "amounts": ["amount"],
        "partitions": [{"name": "Low", "filters": [{"column": "id", "op": "<", "value": "150"}]}],
        "dtps": [{"source": source, "settings": {"extraction": extraction}}],
    } | more


def define(site):
    site.erp(_SOURCE)
    site.dw(_TARGET)
    lines = {"connection": "erp", "table": "lines"}
    dropped = {"location": "Oslo", "category": "Actual"}
    replication = {
        "name": "Documents",
        "source": {"connection": "erp", "table": "documents"},
        "target": {"connection": "dw", "table": "documents"},
        "ranges": {"column": "company", "bounds": [50]},
    }
    site.console.apply(
        {
            "connections": site.connections,
            "periods": [{"name": "Jan-27", "start": "2027-01-01", "end": "2027-01-31", "year": "FY27"}],
            "categories": [{"name": "Actual"}],
            "locations": [{"name": "Oslo"}, {"name": "Rome"}],
            "integrations": [
                _accumulating("Split", lines | {"max_rows_per_query": LINES // 4}, "id"),
                _accumulating("Unsplit", lines, "id"),
                _accumulating("Pooled", {"files": "pool/*.csv"}, "file"),
                _accumulating("Quick", {"files": "quick.csv"}, "file", **dropped | {"location": "Rome"}),
                _accumulating("Standard", {"files": "standard.csv"}, "file", mode="standard", **dropped),
            ],
            "pipelines": [
                {
                    "code": "SPLIT",
                    "stages": [
                        {
                            "name": "load",
                            "jobs": [
                                {
                                    "type": "smart_split",
                                    "integration": "Split",
                                    "dimension": "entity",
                                    "method": "single",
                                }
                            ],
                        }
                    ],
                }
            ],
            "batches": [{"name": "Drop", "type": "open", "directory": "drop", "execution": "parallel"}],
            "partitioned_objects": [
                _object("Store", lines, "full", kind="datastore", key=["id"]),
                _object("Cube", {"object": "Store"}, "delta", kind="cube"),
            ],
            "replications": [replication],
        }
    )
    site.token = new_token(site.console, also=_START_REPLICATION)
    site.wait_until_whole()


class Writer(threading.Thread):
    """Moves money between lines, so that only one state of the table has the right total, and changes documents."""

    def __init__(self, url, seed):
        super().__init__(daemon=True)
        self.url, self.chance, self.stopping, self.commits = url, random.Random(seed), threading.Event(), 0
        self.paused = threading.Lock()

    def run(self):
        while not self.stopping.wait(0.1):
            with suppress(psycopg.OperationalError), psycopg.connect(self.url, autocommit=True) as session:
                while not self.stopping.wait(0.02):
                    values = {"one": self.chance.randrange(5000), "other": self.chance.randrange(5000)}
                    with self.paused, session.transaction():
                        session.execute(_TRANSFER, values)
                        session.execute(self.chance.choice(_CHANGES), values)
                        time.sleep(0.1)  # so that snapshots are taken while it is open
                    self.commits += 1


class Work:
    """It has one run at a time, and is checked after each, so that a loss cannot hide a repeat."""

    def __init__(self, site, kind, name):
        self.site, self.kind, self.name = site, kind, name
        self.run, self.runs, self.retries = None, 0, 0

    def keep_going(self):
        if self.is_idle():
            self.prepare()
            self.run = self.site.post("/runs", {"kind": self.kind, "name": self.name})["id"]
            self.runs += 1

    def is_idle(self):
        if not self.run:
            return True
        [(status, message)] = self.site.state("select status, message from runs_run where id = %s", [self.run])
        if status == "failed" and "Gave up after" in message:  # many faults have struck this one run
            self.site.post(f"/runs/{self.run}/retry")
            self.retries += 1
        elif status not in ("waiting", "running"):
            assert status == "succeeded", f"Run {self.run} of {self.name} is {status}: {message}"
            self.check()
            self.run = None
        return not self.run

    def prepare(self):
        pass

    def expect(self, found, wanted):
        if isinstance(wanted, dict):
            found, wanted = dict(found.items() - wanted.items()), dict(wanted.items() - found.items())
        assert found == wanted, f"After run {self.run}, {self.name} has {found} in place of {wanted}."[:1000]


class TableLoads(Work):
    def check(self):
        self.expect(self.site.dw(f"select count(*), sum(amount) from {self.name}"), [(LINES, TOTAL * self.runs)])


class FileLoads(Work):
    """Each file adds to a row of its own, and to row 0."""

    def __init__(self, *work):
        super().__init__(*work)
        self.delivered = {}

    def deliver(self, pattern, table):
        number = len(self.delivered) + 1
        path = self.site.console.inbox / pattern.format(number)
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(f"file,amount\n{number},{number}\n0,1\n")
        os.utime(path, (time.time() - 60,) * 2)
        self.delivered[number] = table, path.name

    def check(self):
        for table in {table for table, _ in self.delivered.values()}:
            own = {number: number for number, (into, _) in self.delivered.items() if into == table}
            self.expect(dict(self.site.dw(f"select file, amount from {table}")), own | {0: len(own)})


class PooledFiles(FileLoads):
    def prepare(self):
        for _ in range(5 if self.runs else 1100):  # enough for two bundles
            self.deliver("pool/{}.csv", "pooled")


class OpenBatch(FileLoads):
    def prepare(self):
        for rule in "Quick", "Quick", "Quick", "Standard", "Standard":
            self.deliver(f"batches/openbatch/drop/{{}}~{rule}~Jan-27~RA.csv", rule)

    def check(self):
        super().check()
        folder = self.site.console.inbox / "batches"
        found = sorted((each.relative_to(folder).parts[0], each.name) for each in folder.rglob("*.csv"))
        self.expect(found, sorted(("archive", name) for _, name in self.delivered.values()))


class Deltas(Work):
    """Loads the DataStore and the cube in turn. The cube reads the change log, and must then equal the DataStore."""

    def prepare(self):
        self.name = "Cube" if self.runs % 2 else "Store"

    def check(self):
        self.expect(self.site.dw("select count(*), sum(amount) from store"), [(LINES, TOTAL)])
        if self.name == "Cube":
            sums = "select id, sum(amount) from {} group by id"
            self.expect(dict(self.site.dw(sums.format("cube"))), dict(self.site.dw(sums.format("store"))))


def check_replication(site):
    """Call while the writer is paused."""
    [(log,)] = site.erp(r"select oid::regclass::text from pg_class where relname like 'log\_%' and relkind = 'r'")
    until(lambda: not site.erp(f"select from {log} limit 1"), "the replication to empty its log")
    differing = set(site.erp("table documents")) ^ set(site.dw("table documents"))
    assert not differing, f"The replica differs from its source in {sorted(differing)[:10]}."
