"""The generated ledger that most works load, and short ways to define a load of it."""

import shlex
from collections.abc import Mapping, Sequence
from typing import Any

from benchmarks.bench import Bench, Contender
from config.serving.programs import installed_programs
from tests.support.databases import query

LEDGER = """create table ledger(
    id bigint, entity text, account text, cost_centre text, year integer, period integer, posted date, currency text,
    amount numeric(18,2), memo text)"""
TYPES = {
    "id": "integer",
    "entity": "text",
    "account": "text",
    "cost_centre": "text",
    "year": "integer",
    "period": "integer",
    "posted": "date",
    "currency": "text",
    "amount": "decimal(18,2)",
    "memo": "text",
}
COLUMNS = [{"name": name, "type": type_} for name, type_ in TYPES.items()]
SOURCE = {"connection": "source", "table": "ledger"}
TARGET = {"connection": "target", "table": "ledger", "amounts": ["amount"]}
ENTITIES = 200
ACCOUNTS = 5000


def generate_ledger(bench: Bench) -> None:
    query(
        bench.source,
        f"""{LEDGER}; select setseed(0.5);
        insert into ledger
        select n, 'E' || to_char(floor({ENTITIES} * random() ^ 2), 'FM000'), 10000 + floor(random() * {ACCOUNTS}),
               'CC' || n % 300, 2024 + n % 3, 1 + n % 12, date '2024-01-01' + n % 1096,
               (array['USD', 'EUR', 'GBP'])[1 + n % 3], random() * 20000 - 9000, 'Posting ' || left(md5(n::text), 14)
        from generate_series(1, {bench.rows}) n""",
    )
    query(bench.source, "vacuum analyze ledger")


def totals(rows: str) -> str:
    return f"select count(*), sum(amount) from {rows}"


def split_by(dimension: str, integration: str) -> dict[str, str]:
    return {"type": "smart_split", "integration": integration, "dimension": dimension, "method": "single"}


def define(bench: Bench, name: str, source: Mapping[str, object], jobs: Sequence[object] = (), **more: object) -> None:
    """An integration that appends, and a pipeline of the same name that runs the jobs, or else the integration."""
    stage = {"name": "load", "parallel": True, "jobs": list(jobs) or [{"type": "integration", "integration": name}]}
    bench.console.apply(
        {
            "integrations": [{"name": name, "source": source, "target": TARGET, "export_mode": "append", **more}],
            "pipelines": [{"code": name, "stages": [stage]}],
        }
    )


def pipe(bench: Bench, table: str = "ledger", **more: Any) -> Contender:
    """The limit of any load from a table."""
    psql = shlex.quote(str(installed_programs() / "psql"))
    command = (
        f"{psql} {bench.source} -c 'copy {table} to stdout (format binary)' | "
        f"{psql} {bench.target} -c 'copy ledger from stdin (format binary)'"
    )
    return Contender("psql binary COPY pipe, unsplit", ["sh", "-c", command], **{"before": LEDGER, **more})


def save_as_csv(bench: Bench, rows: str, name: str, options: str = "") -> str:
    """Into the inbox. Returns the file's path."""
    path = bench.console.inbox / name
    statement = f"\\copy {rows} to '{path}' with (format csv, header{options})"
    bench.perform([installed_programs() / "psql", bench.source, "-qc", statement])
    return str(path)
