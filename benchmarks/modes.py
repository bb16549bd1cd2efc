"""Each export mode in Quick mode, with a third of the rows into a filled target, beside plain SQL."""

import shlex
from typing import Any

from benchmarks.bench import Bench, Contender
from benchmarks.goals import Goal
from benchmarks.ledger import LEDGER, SOURCE, TARGET, TYPES, define, pipe, totals
from config.serving.programs import installed_programs
from tests.support.databases import query

ADD_KEY = "alter table ledger add primary key (id)"
FORGET_LOADS = "drop schema if exists splitdeck_postgres cascade"
COPY = "copy {} from stdin (format binary)"
STAGE = ["create temp table s (like ledger)", COPY.format("s")]
_OTHERS = [name for name in TYPES if name != "id"]
_FILL = f"{FORGET_LOADS}; create table ledger as table filled.ledger; analyze ledger"
_CORRECTED = "select count(*), sum(amount) + count(*) filter (where year = 2024) from ledger"
_ADDED = "select count(*), sum(amount) {} (select sum(amount) from corrections) from ledger"


def modes(bench: Bench) -> None:
    query(bench.source, "create table corrections as select * from ledger where year = 2024")
    query(bench.source, "update corrections set amount = amount + 1")
    query(bench.source, "vacuum full analyze corrections")
    query(bench.target, f"drop schema public cascade; create schema public; create schema filled; {LEDGER}")
    bench.perform(pipe(bench).acts(())["command"])
    query(bench.target, "alter table ledger set schema filled")
    clear = "delete from ledger where (entity, year) in (select entity, year from s)"
    keyed, marked = {"key": ["id"]}, {"marks": {"entity": "entity", "year": "year"}}
    cases: dict[str, tuple[dict[str, Any], list[str], str]] = {
        "append": ({}, [COPY.format("ledger")], totals("(table ledger union all table corrections) rows")),
        "replace": (marked, [*STAGE, "analyze s (entity, year)", clear, "insert into ledger table s"], _CORRECTED),
        "merge": (keyed, [*STAGE, upsert()], _CORRECTED),
        "accumulate": (keyed, [*STAGE, upsert("t.amount + ")], _ADDED.format("+")),
        "subtract": (keyed, [*STAGE, upsert("t.amount - ")], _ADDED.format("-")),
    }
    contenders, goals = [], []
    for mode, (target, statements, expected) in cases.items():
        name = mode.title()
        define(bench, name, SOURCE | {"table": "corrections"}, target=TARGET | target, export_mode=mode)
        setting: dict[str, Any] = {"before": f"{_FILL}; {ADD_KEY}" if target is keyed else _FILL, "expected": expected}
        limit = plain_sql(bench, f"psql, {name}", "corrections", statements, **setting)
        ours = bench.splitdeck(f"Splitdeck, {name}", "integration", name, **setting)
        contenders += [limit, ours]
        goals.append(Goal(ours.name, limit.name, 1.4))
    bench.compare(f"Export modes: {bench.rows // 3:,} rows into {bench.rows:,}", contenders, goals)
    query(bench.target, "drop schema filled cascade")
    query(bench.source, "drop table corrections")


def upsert(before_amount: str = "") -> str:
    """Of the staged rows. It leaves those alone that would not change."""
    old = ", ".join(f"t.{name}" for name in _OTHERS)
    new = ", ".join(f"{before_amount * (name == 'amount')}excluded.{name}" for name in _OTHERS)
    return f"""insert into ledger as t table s on conflict (id) do update set ({", ".join(_OTHERS)}) = ({new})
               where ({old}) is distinct from ({new})"""


def plain_sql(bench: Bench, name: str, table: str, statements: list[str], **more: Any) -> Contender:
    """One transaction in the target, whose COPY gets the source's table."""
    psql = str(installed_programs() / "psql")
    reading = [psql, bench.source, "-c", f"copy {table} to stdout (format binary)"]
    writing = [psql, bench.target, "-1", "-v", "ON_ERROR_STOP=1", *(f"--command={each}" for each in statements)]
    return Contender(name, ["sh", "-c", f"{shlex.join(reading)} | {shlex.join(writing)}"], **more)
