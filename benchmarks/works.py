"""The works that are timed."""

import shlex
import subprocess
from dataclasses import replace

from benchmarks.bench import Bench, Contender
from benchmarks.cube import cube
from benchmarks.many_files import many_files, xml
from benchmarks.replication import replication
from config.serving.programs import installed_programs
from tests.support.databases import query

LEDGER = """create table ledger(
    id bigint, entity text, account text, cost_centre text, year integer, period integer, posted date, currency text,
    amount numeric(18,2), memo text)"""
ACCOUNTS = 5000
FAN_OUT = 200


def generate_ledger(bench: Bench) -> None:
    query(
        bench.source,
        f"""{LEDGER}; select setseed(0.5);
        insert into ledger
        select n, 'E' || to_char(floor(200 * random() ^ 2), 'FM000'), 10000 + floor(random() * {ACCOUNTS}),
               'CC' || n % 300, 2024 + n % 3, 1 + n % 12, date '2024-01-01' + n % 1096,
               (array['USD', 'EUR', 'GBP'])[1 + n % 3], random() * 20000 - 9000, 'Posting ' || left(md5(n::text), 14)
        from generate_series(1, {bench.rows}) n""",
    )
    query(bench.source, "vacuum analyze ledger")


def table(bench: Bench) -> None:
    _define(bench, "Table", {"connection": "source", "table": "ledger"}, [_by("entity", "Table")])
    psql = shlex.quote(str(installed_programs() / "psql"))
    pipe = (
        f"{psql} {bench.source} -c 'copy ledger to stdout (format binary)' | "
        f"{psql} {bench.target} -c 'copy ledger from stdin (format binary)'"
    )
    ours = bench.splitdeck("Splitdeck, 200 children, new table", "pipeline", "Table")
    contenders = [
        Contender("psql binary COPY pipe, unsplit", ["sh", "-c", pipe], before=LEDGER),
        bench.dlt(bench.source),
        ours,
        replace(ours, name="Splitdeck, 200 children, existing table", before=LEDGER),
    ]
    _ratios(bench.compare(f"Table: {bench.rows:,} rows", contenders))


def csv(bench: Bench) -> None:
    path, psql = bench.console.inbox / "ledger.csv", installed_programs() / "psql"
    subprocess.run([psql, bench.source, "-qc", f"\\copy ledger to '{path}' csv header"], check=True)
    types = {"id": "integer", "year": "integer", "period": "integer", "posted": "date", "amount": "decimal(18,2)"}
    names = path.open().readline().strip().split(",")
    columns = [{"name": name, "type": types.get(name, "text")} for name in names]
    accounts = [str(10000 + number) for number in range(ACCOUNTS)]
    rules = {
        "Explicit": [{"type": "explicit", "source": code, "target": f"A{code}"} for code in accounts],
        "Like": [{"type": "like", "source": f"{code}*", "target": f"A{code}*"} for code in accounts],
    }
    contenders = [
        Contender(
            "psql \\copy, unmapped", [psql, bench.target, "-c", f"\\copy ledger from '{path}' csv header"], LEDGER
        ),
        bench.dlt(path),
    ]
    for kind, listed in rules.items():
        bench.console.apply({"locations": [{"name": kind, "mappings": {"account": listed}}]})
        _define(bench, kind, {"files": path.name}, [_by("entity", kind)], columns=columns, location=kind)
        contenders.append(bench.splitdeck(f"Splitdeck, {ACCOUNTS:,} {kind} rules", "pipeline", kind))
    _ratios(bench.compare(f"CSV: {bench.rows:,} rows, {path.stat().st_size / 10**6:.0f} MB", contenders))


def fan_out(bench: Bench) -> None:
    query(bench.source, f"create table tiny as select * from ledger order by id limit {FAN_OUT}")
    query(bench.source, "create table one_row as select * from ledger where id = 1")
    _define(bench, "Split", {"connection": "source", "table": "tiny"}, [_by("id", "Split")])
    jobs = [{"type": "integration", "integration": "Loads"}] * FAN_OUT
    _define(bench, "Loads", {"connection": "source", "table": "one_row"}, jobs)
    repeated = f"select {FAN_OUT}, {FAN_OUT} * amount from one_row"
    contenders = [
        bench.splitdeck("Separate loads", "pipeline", "Loads", before=LEDGER, expected=repeated),
        bench.splitdeck(
            "Children of one split", "pipeline", "Split", expected="select count(*), sum(amount) from tiny"
        ),
    ]
    print()
    for name, seconds in bench.compare(f"Fan-out: {FAN_OUT} of one row each, two at a time", contenders).items():
        print(f"{name}: {seconds / FAN_OUT * 1000:.1f} ms each.")


def _by(dimension: str, integration: str) -> dict[str, str]:
    return {"type": "smart_split", "integration": integration, "dimension": dimension, "method": "single"}


def _define(bench: Bench, name: str, source: dict[str, str], jobs: list[dict[str, str]], **more: object) -> None:
    target = {"connection": "target", "table": "ledger", "amounts": ["amount"]}
    bench.console.apply(
        {
            "integrations": [{"name": name, "source": source, "target": target, "export_mode": "append", **more}],
            "pipelines": [{"code": name, "stages": [{"name": "load", "parallel": True, "jobs": jobs}]}],
        }
    )


def _ratios(medians: dict[str, float]) -> None:
    limit, peer, *_ = medians.values()
    print()
    for name, seconds in list(medians.items())[2:]:
        print(f"{name}: {peer / seconds:.2f} times dlt's speed, {seconds / limit:.2f} times psql's time.")


WORKS = {
    "table": table,
    "csv": csv,
    "fan-out": fan_out,
    "xml": xml,
    "many-files": many_files,
    "cube": cube,
    "replication": replication,
}
