"""The ledger split into children, from a table and from a file, and the cost of each child or load."""

from dataclasses import replace
from pathlib import Path

from benchmarks.bench import Bench
from benchmarks.goals import Gap, Goal
from benchmarks.ledger import ACCOUNTS, COLUMNS, LEDGER, SOURCE, TARGET, define, pipe, save_as_csv, split_by, totals
from tests.support.databases import query

FAN_OUT = 200


def table(bench: Bench) -> None:
    define(bench, "Table", SOURCE, [split_by("entity", "Table")])
    define(bench, "Accounts", SOURCE, [split_by("account", "Accounts")])
    new = bench.splitdeck("Splitdeck, 200 children, new table", "pipeline", "Table")
    existing = replace(new, name="Splitdeck, 200 children, existing table", before=LEDGER)
    many = bench.splitdeck("Splitdeck, a child for each of 5,000 accounts, new table", "pipeline", "Accounts")
    limit, peer = pipe(bench), bench.dlt(bench.source)
    goals = [Goal(ours.name, peer.name, 1 / 3) for ours in (new, existing)]
    goals += [Goal(ours.name, limit.name, 1.4) for ours in (new, existing)]
    goals += [Goal(many.name, peer.name, 1 / 2)]
    bench.compare(f"Table: {bench.rows:,} rows", [limit, peer, new, existing, many], goals)


def csv(bench: Bench) -> None:
    path = Path(save_as_csv(bench, "ledger", "ledger.csv"))
    accounts = [str(10000 + number) for number in range(ACCOUNTS)]
    rules = {
        "Explicit": [{"type": "explicit", "source": code, "target": f"A{code}"} for code in accounts],
        "Like": [{"type": "like", "source": f"{code}*", "target": f"A{code}*"} for code in accounts],
    }
    limit = bench.psql("psql \\copy, unmapped", f"\\copy ledger from '{path}' csv header", before=LEDGER)
    peer, ours = bench.dlt(path), []
    for kind, listed in rules.items():
        bench.console.apply({"locations": [{"name": kind, "mappings": {"account": listed}}]})
        define(bench, kind, {"files": path.name}, [split_by("entity", kind)], columns=COLUMNS, location=kind)
        ours.append(bench.splitdeck(f"Splitdeck, {ACCOUNTS:,} {kind} rules", "pipeline", kind))
    title = f"CSV: {bench.rows:,} rows, {path.stat().st_size / 10**6:.0f} MB"
    bench.compare(title, [limit, peer, *ours], [Goal(each.name, peer.name, 1 / 2) for each in ours])


def fan_out(bench: Bench) -> None:
    query(bench.source, f"create table tiny as select * from ledger order by id limit {FAN_OUT}")
    query(bench.source, "create table one_row as select * from ledger where id = 1")
    define(bench, "Split", SOURCE | {"table": "tiny"}, [split_by("id", "Split")])
    define(bench, "Loads", SOURCE | {"table": "one_row"}, [{"type": "integration", "integration": "Loads"}] * FAN_OUT)
    one = {"source": SOURCE | {"table": "one_row"}, "target": TARGET, "export_mode": "append"}
    jobs = [f"Load {number}" for number in range(FAN_OUT)]
    batch = {"name": "Loads", "type": "data", "execution": "parallel", "jobs": jobs}
    bench.console.apply({"integrations": [one | {"name": job} for job in jobs], "batches": [batch]})
    repeated = {"before": LEDGER, "expected": f"select {FAN_OUT}, {FAN_OUT} * amount from one_row"}
    contenders = [
        bench.splitdeck("Separate loads in a pipeline", "pipeline", "Loads", **repeated),
        bench.splitdeck("Separate loads in a batch", "batch", "Loads", **repeated),
        bench.splitdeck("Children of one split", "pipeline", "Split", expected=totals("tiny")),
    ]
    medians = bench.compare(f"Fan-out: {FAN_OUT} of one row each, two at a time", contenders)
    for (name, seconds), allowed in zip(medians.items(), (25, 25, 5), strict=True):
        bench.gaps.append(Gap(f"Fan-out. {name}, each", seconds / FAN_OUT * 1000, allowed, "ms"))
