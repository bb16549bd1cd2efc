"""Replication beside PostgreSQL's logical replication: catching up, the cost to writers, and the lag under load."""

import random
import statistics
import time
from collections import defaultdict
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass

import psycopg

from benchmarks.bench import Bench
from benchmarks.data_server import data_server
from benchmarks.goals import Gap
from tests.support.databases import query

OURS, PEER = "by_triggers", "by_subscription"  # the same rows, in two tables
TRANSACTION = 1000  # rows
RATE, LAG_SECONDS = 2000, 20
_UPDATE = "update {} set amount = amount + 1, memo = %s where id = any(%s)"
# The launcher would otherwise wait up to 5 s before it starts a subscription's worker again.
_SETTINGS = "wal_level=logical", "wal_retrieve_retry_interval=10ms"


@dataclass
class Pair:
    bench: Bench
    source: str
    target: str
    rows: int

    def write(self, table: str, transactions: Sequence[list[int]]) -> float:
        """Returns the seconds that it took."""
        with psycopg.connect(self.source, autocommit=True) as writer:
            began = time.perf_counter()
            for keys in transactions:
                writer.execute(_UPDATE.format(table), [f"Changed {time.time_ns()}", keys])
            return time.perf_counter() - began

    def until_arrived(self, table: str, keys: list[int]) -> None:
        memos = f"select memo from {table} where id = any(%s) order by id"
        wanted = query(self.source, memos, [keys])
        with psycopg.connect(self.target, autocommit=True) as reader:
            while reader.execute(memos, [keys]).fetchall() != wanted:
                time.sleep(0.01)

    def pause_both(self) -> None:
        query(self.target, "alter subscription ledger disable")
        self.switch(False)
        self.run()  # in case the pause kept a round from emptying the log

    def switch(self, is_started: bool) -> None:
        """As the Start and Pause buttons do."""
        change = (
            f"update replication_follower set is_started = {is_started}, due_at = {'now()' if is_started else 'null'}"
        )
        query(self.bench.own_database, f"{change}; notify splitdeck_coordinator")

    def run(self) -> None:
        if (done := self.bench.console.cli("run", "replication", "Ledger")).returncode:
            raise SystemExit(f"Splitdeck failed: {done.stdout}{done.stderr}")

    def verify(self, table: str) -> None:
        totals = f"select count(*), sum(amount), sum(hashtext(id || memo)) from {table}"
        if (got := query(self.target, totals)) != (wanted := query(self.source, totals)):
            raise SystemExit(f"{table} holds {got} instead of {wanted}")

    def settle(self) -> None:
        """Leaves no contender with another's dead rows, dirty pages or WAL."""
        for url in self.source, self.target:
            query(url, "vacuum")
        query(self.source, "checkpoint")
        while query(self.source, "select 1 from pg_replication_slots where active"):
            time.sleep(0.05)
        query(self.source, "select pg_replication_slot_advance('ledger', pg_current_wal_lsn())")


def replication(bench: Bench) -> None:
    with data_server(*_SETTINGS) as server:
        pair = Pair(bench, server + "source", server + "target", bench.rows // 2)
        _set_up(pair)
        changes = pair.rows // 5
        spread = list(range(1, pair.rows + 1, 5))
        hot = list(range(1, pair.rows + 1, 50))
        _catch_up(pair, f"{changes:,} updates of as many keys", _dealt(spread), goal=1)
        _catch_up(pair, f"{changes:,} updates of {len(hot):,} keys, 10 each", _dealt(hot) * 10, goal=1 / 2)
        _writers(pair, spread)
        _lag(pair)


def _dealt(keys: list[int]) -> list[list[int]]:
    return [keys[first : first + TRANSACTION] for first in range(0, len(keys), TRANSACTION)]


def _set_up(pair: Pair) -> None:
    columns = query(
        pair.bench.source,
        """select string_agg(attname || ' ' || format_type(atttypid, atttypmod), ', ' order by attnum)
           from pg_attribute where attrelid = 'ledger'::regclass and attnum > 0""",
    )[0][0]
    with psycopg.connect(pair.bench.source) as ledger, psycopg.connect(pair.source) as source:
        source.execute(f"create table {OURS}({columns})")
        rows = f"copy (select * from ledger where id <= {pair.rows}) to stdout"
        with ledger.cursor().copy(rows) as out, source.cursor().copy(f"copy {OURS} from stdin") as into:
            for block in out:
                into.write(block)
        source.execute(f"create table {PEER} as table {OURS}; create publication ledger for table {PEER}")
        source.execute("".join(f"alter table {table} add primary key (id); analyze {table};" for table in (OURS, PEER)))
    query(pair.target, f"create table {PEER}({columns}, primary key (id))")
    query(pair.source, "select pg_create_logical_replication_slot('ledger', 'pgoutput')")
    subscription = f"connection '{pair.source}' publication ledger with (create_slot = false, binary = true)"
    query(pair.target, f"create subscription ledger {subscription}")
    while not query(pair.target, "select 1 from pg_subscription_rel where srsubstate = 'r'"):
        time.sleep(0.1)
    query(pair.target, "alter subscription ledger disable")
    definition = {
        "name": "Ledger",
        "source": {"connection": "followed", "table": OURS},
        "target": {"connection": "following", "table": OURS},
        "ranges": {"column": "id", "bounds": [pair.rows * quarter // 4 for quarter in (1, 2, 3)]},
    }
    connections = [{"name": "followed", "url": pair.source}, {"name": "following", "url": pair.target}]
    pair.bench.console.apply({"connections": connections, "replications": [definition]})
    print(f"\nReplication: initial load of {pair.rows:,} rows in four ranges: {_timed(pair.run):.2f} s")


def _catch_up(pair: Pair, title: str, transactions: list[list[int]], goal: float) -> None:
    """The changes are made while the contender is paused. It is timed from its start until the target has them all."""
    keys = sorted({key for keys in transactions for key in keys})
    probes = [keys[len(keys) * quarter // 4 - 1] for quarter in (1, 2, 3, 4)]  # ranges commit apart

    def subscription() -> None:
        query(pair.target, "alter subscription ledger enable")
        pair.until_arrived(PEER, probes)

    def started() -> None:
        pair.switch(True)
        pair.until_arrived(OURS, probes)

    contenders = {
        "Logical replication, enabled": (PEER, subscription),
        "Splitdeck, started": (OURS, started),
        "`splitdeck run replication`, whole process": (OURS, pair.run),
    }
    seconds = defaultdict(list)
    for _ in range(pair.bench.repeats):
        for name, (table, catch_up) in contenders.items():
            pair.settle()
            pair.write(table, transactions)
            seconds[name].append(_timed(catch_up))
            pair.verify(table)
            pair.pause_both()
    peer = statistics.median(next(iter(seconds.values())))
    print(f"\n{title}\n\n| Contender | Median | Range | Of the peer's time |\n|---|---|---|---|")
    for name, runs in seconds.items():
        median = statistics.median(runs)
        print(f"| {name} | {median:.2f} s | {min(runs):.2f} to {max(runs):.2f} s | {median / peer:.2f} |", flush=True)
    pair.bench.gaps.append(Gap(f"Replication, {title}", statistics.median(seconds["Splitdeck, started"]), peer * goal))


def _writers(pair: Pair, keys: list[int]) -> None:
    print("\nWhat the trigger costs a writer\n\n| Updates | Without | With | Added to a row |\n|---|---|---|---|")
    works = {f"{TRANSACTION:,} rows a transaction": _dealt(keys), "One row a transaction": [[it] for it in keys[:5000]]}
    for name, transactions in works.items():
        seconds = defaultdict(list)
        for _ in range(pair.bench.repeats):
            pair.settle()
            for table in PEER, OURS:
                seconds[table].append(pair.write(table, transactions))
            pair.run()
        without, with_ = map(statistics.median, seconds.values())
        rows = sum(map(len, transactions))
        print(f"| {name}, {rows:,} rows | {without:.2f} s | {with_:.2f} s | {(with_ - without) / rows * 1e6:.1f} µs |")


def _lag(pair: Pair) -> None:
    """From each commit in the source until a reader of the target sees it."""
    batch = 10
    keys = random.Random(1).sample(range(1, pair.rows + 1), min(RATE * LAG_SECONDS, pair.rows))
    memo, committed, lags = f"Changed {time.time_ns()}", dict[int, float](), []

    def write() -> float:
        with psycopg.connect(pair.source, autocommit=True) as writer:
            began = time.perf_counter()
            for first in range(0, len(keys), batch):
                time.sleep(max(0, began + first / RATE - time.perf_counter()))
                writer.execute(_UPDATE.format(OURS), [memo, keys[first : first + batch]])
                committed[keys[first]] = time.perf_counter()
            return len(keys) / (time.perf_counter() - began)

    pair.switch(True)
    with ThreadPoolExecutor() as pool, psycopg.connect(pair.target, autocommit=True) as reader:
        writing = pool.submit(write)
        while not writing.done() or committed:
            arrived = reader.execute(f"select id from {OURS} where id = any(%s) and memo = %s", [list(committed), memo])
            lags += [time.perf_counter() - committed.pop(key) for (key,) in arrived]
            time.sleep(0.05)
    pair.run()
    pair.pause_both()
    pair.verify(OURS)
    print(
        f"\nLag at {writing.result():,.0f} changes a second: median {statistics.median(lags):.2f} s, "
        f"99th percentile {statistics.quantiles(lags, n=100)[-1]:.2f} s, longest {max(lags):.2f} s."
    )


def _timed(work: Callable[[], None]) -> float:
    began = time.perf_counter()
    work()
    return time.perf_counter() - began
