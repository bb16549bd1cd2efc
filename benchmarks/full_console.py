"""A console as it is after years of use. Real runs make the first of each thing, and SQL makes the rest."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import psycopg

from benchmarks.bench import Bench
from tests.support.consoles import SPLITDECK, wait_for
from tests.support.databases import query

CHILDREN = 5000
PAST_RUNS = 100_000
CHANGES = 100_000
MEMBERS = 50_000
RULES = 50_000
JOBS = 200
INTEGRATIONS = 1000
FILES = 100_000
PARTITIONS = 50
DTPS = 200

_RUN_ONCE = [
    ("pipeline", "DEMO"),
    ("integration", "Pool"),
    ("object", "Sales"),
    ("batch", "Ledgers"),
    ("pipeline", "SPLIT"),
]
_SOURCES = f"""
    create table pages_lines as
    select n as id, 'M' || 500 + n % {CHILDREN} as entity, (100000 + n * 7 % {RULES})::text as account,
           'P' || n % {PARTITIONS} as part, (n % 900 + 0.25)::numeric(18,2) as amount
    from generate_series(1, {2 * CHILDREN}) n;
    create table pages_line as select * from pages_lines limit 1;
""" + "".join(f"create table pages_{it} as table pages_lines limit 100;" for it in range(DTPS // PARTITIONS))


def members(count: int) -> list[dict[str, str]]:
    """A hundred under each parent."""
    below = [{"name": f"M{it}", "parent": f"M{it // 100}", "alias": f"Member {it}"} for it in range(1, count)]
    return [{"name": "M0"}, *below]


def rules(count: int) -> list[dict[str, str]]:
    """Every tenth is a pattern."""
    return [
        {"type": "explicit" if it % 10 else "like", "source": f"{100000 + it}{'*' * (not it % 10)}", "target": f"A{it}"}
        for it in range(count)
    ]


def integrations(count: int, name: str = "Load") -> list[dict[str, Any]]:
    return [_integration(f"{name} {it}", "pages_line", "pages_small") for it in range(count)]


def fill(bench: Bench) -> None:
    own = bench.own_database
    query(bench.source, _SOURCES)
    (bench.console.inbox / "pool").mkdir()
    for number in range(3):
        (bench.console.inbox / "pool" / f"{number}.csv").write_text(f"account,amount\nA{number},1.5\n")
    bench.visitor.post("/pipelines/demo/")  # for one of every other kind
    bench.console.apply(_definitions())
    bench.perform([SPLITDECK, "run", "integration", "Load 0"])
    _repeat_last_run(own, PAST_RUNS, among="Load %")
    bench.perform([SPLITDECK, "run", "pipeline", "WIDE"])
    _repeat_last_run(own, 12, among="WIDE")
    for kind, name in _RUN_ONCE:
        bench.perform([SPLITDECK, "run", kind, name])
    with psycopg.connect(bench.target) as target:
        ledger = {"path": "'pool/' || n || '-' || path", "id": "id + 3 * n", "at": "at - n * interval '1 min'"}
        _repeat(target, "splitdeck_postgres.files", "path = 'pool/0.csv'", FILES, ledger)
    with psycopg.connect(own) as console:
        sealed = "name like 'Load %' and open_in is null"
        (count,) = console.execute(f"select count(*) from console_version where {sealed}").fetchone() or ()
        _repeat(console, "console_version", sealed, CHANGES // count, {"id": None, "event": "'changed'"})
    for database in (own, bench.target):
        query(database, "vacuum analyze")


@contextmanager
def run_under_way(bench: Bench) -> Iterator[int]:
    """It has loaded its children, and its last job waits for a lock."""
    with psycopg.connect(bench.target) as holder:
        holder.execute("select pg_advisory_lock(1)")
        run = bench.visitor.api("POST", "/runs", json={"kind": "pipeline", "name": "SPLIT"}).json()["id"]
        wait_for(lambda: query(bench.target, "select from pg_locks where locktype = 'advisory' and not granted"), 300)
        yield run


def _integration(name: str, source: str, target: str, **more: Any) -> dict[str, Any]:
    return {
        "name": name,
        "source": {"connection": "source", "table": source},
        "target": {"connection": "target", "table": target, "amounts": ["amount"]},
        "export_mode": "append",
    } | more


def _definitions() -> dict[str, Any]:
    ledger = _integration("Ledger", "pages_lines", "pages_ledger", location="Chart")
    ledger["target"]["dimensions"] = {"entity": "Entity"}
    columns = [{"name": "account"}, {"name": "amount", "type": "decimal(18,2)"}]
    pool = _integration("Pool", "", "pages_pool", columns=columns) | {"source": {"files": "pool/*.csv"}}
    jobs = [{"type": "integration", "integration": f"Load {it}"} for it in range(JOBS)]
    split = {"type": "smart_split", "integration": "Ledger", "dimension": "entity", "method": "single"}
    waiting = {"type": "sql", "connection": "target", "statement": "select pg_advisory_xact_lock(1)"}
    return {
        "dimensions": [{"name": "Entity", "members": members(MEMBERS)}],
        "locations": [{"name": "Chart", "mappings": {"account": rules(RULES)}}],
        "integrations": [ledger, pool, *integrations(INTEGRATIONS)],
        "pipelines": [
            {
                "code": "WIDE",
                "stages": [{"name": f"stage{it}", "parallel": True, "jobs": jobs[it::10]} for it in range(10)],
            },
            {"code": "SPLIT", "stages": [{"name": "load", "jobs": [split, waiting]}]},
        ],
        "batches": [{"name": "Ledgers", "type": "data", "jobs": ["Load 1", "Load 2"]}],
        "schedules": [
            {
                "name": "Monthly",
                "run": {"kind": "pipeline", "name": "WIDE"},
                "when": {"repeat": "monthly", "day": 1, "at": "02:30"},
                "paused": True,
            }
        ],
        "rate_tables": [{"name": "Rates"}],
        "partitioned_objects": [
            {
                "name": "Sales",
                "kind": "cube",
                "connection": "target",
                "table": "pages_sales",
                "columns": [{"name": "part"}, *columns],
                "amounts": ["amount"],
                "partitions": [  # Rest is the last
                    {"name": f"P{it}", "filters": [{"column": "part", "op": "in", "value": [f"P{it}"]}]}
                    for it in range(PARTITIONS - 1)
                ],
                "dtps": [
                    {"source": {"connection": "source", "table": f"pages_{it}"}} for it in range(DTPS // PARTITIONS)
                ],
            }
        ],
    }


def _repeat_last_run(own: str, times: int, among: str) -> None:
    """With its steps, loads and children. The copies take turns among the definitions that are named like `among`."""
    with psycopg.connect(own) as console:
        rows = {"run": "id = (select max(id) from runs_run)"}
        for table, parent in (("step", "run"), ("load", "step"), ("childload", "load")):
            rows[table] = f"{parent}_id in (select id from runs_{parent} where {rows[parent]})"
        spans = {
            table: console.execute(f"select min(id), max(id) from runs_{table} where {which}").fetchall()[0]
            for table, which in rows.items()
        }
        step = {table: f"n * {last - first + 1}" for table, (first, last) in spans.items()}
        changes: dict[str, dict[str, str | None]] = {
            "run": {
                "definition_id": "d.id",
                "name": "d.name",
                "status": "case when n % 11 = 0 then 'failed' else status end",
            }
            | {it: f"{it} - ({times} - n) * interval '10 min'" for it in ("started_at", "finished_at")},
            "step": {"run_id": f"run_id + {step['run']}", "parent_id": f"parent_id + {step['step']}"},
            "load": {
                "step_id": f"step_id + {step['step']}",
                "key": "gen_random_uuid()",
                "expires_at": "null",
            },
            "childload": {"load_id": f"load_id + {step['load']}"},
        }
        if "%" in among:
            changes["load"] |= {
                "integration": "d.name",
                "sealed_plan": "sealed_plan || jsonb_build_object('identity', d.key, 'name', d.name)",
            }
        turns = f"""join (select id, key, name, row_number() over () - 1 as turn from console_definition
                          where name like '{among}') d
                    on d.turn = n % (select count(*) from console_definition where name like '{among}')"""
        for table, (first, last) in spans.items():
            changed = changes[table] | {"id": f"t.id + {step[table]}"}
            _repeat(console, f"runs_{table}", f"t.id between {first} and {last}", times, changed, turns)
            console.execute(f"select setval(pg_get_serial_sequence('runs_{table}', 'id'), max(id)) from runs_{table}")


def _repeat(
    session: psycopg.Connection, table: str, which: str, times: int, changed: dict[str, str | None], joined: str = ""
) -> None:
    """Adds copies of rows, numbered by `n`. A column that is changed to None takes its default."""
    columns = [it.name for it in session.execute(f"select * from {table} limit 0").description or ()]
    values = {name: value for name in columns if (value := changed.get(name, f't."{name}"'))}
    listed = ", ".join(f'"{name}"' for name in values)
    session.execute(
        f"""insert into {table} ({listed}) select {", ".join(values.values())}
            from {table} t cross join generate_series(1, {times}) n {joined} where {which} order by n"""
    )
