"""Merging into a table with a primary key: the first load, the same rows again, and 1% of them changed."""

from dataclasses import replace
from functools import partial

from benchmarks.bench import Bench, Contender
from benchmarks.goals import Goal
from benchmarks.ledger import LEDGER, SOURCE, TARGET, define
from benchmarks.modes import ADD_KEY, FORGET_LOADS, STAGE, plain_sql, upsert
from tests.support.databases import query

KEYED = TARGET | {"key": ["id"]}
BEFORE_THE_CHANGE = "select count(*), sum(amount) - count(*) filter (where id % 100 = 0) from ledger"
_EMPTY = f"{FORGET_LOADS}; drop schema if exists public_staging cascade"


def keyed(bench: Bench) -> None:
    define(bench, "Keyed", SOURCE, target=KEYED, export_mode="merge")
    merge = bench.splitdeck("Splitdeck", "integration", "Keyed")
    limits = _in_turn(bench, plain_sql(bench, "psql, staged upsert", "ledger", [*STAGE, upsert()]))
    peers = _in_turn(bench, bench.peer("dlt", "merging_with_dlt.py", bench.source, bench.target))
    ours = _in_turn(bench, merge)
    creating = replace(merge, name="Splitdeck, first load, which creates the table", before=_EMPTY)
    goals = [Goal(each.name, peer.name, 1 / 2) for each, peer in zip(ours, peers, strict=True)]
    bench.compare(f"Keyed target: {bench.rows:,} rows", [*limits, *peers, *ours, creating], goals)


def change_a_hundredth(bench: Bench) -> None:
    query(bench.source, "update ledger set amount = amount + 1 where id % 100 = 0")
    query(bench.source, "vacuum ledger")


def _in_turn(bench: Bench, contender: Contender) -> list[Contender]:
    """Each load finds the target as the one before it left it, and as autovacuum would by then."""
    name, again = contender.name, replace(contender, empties_target=False)
    return [
        replace(contender, name=f"{name}, first load", before=f"{_EMPTY}; {LEDGER}; {ADD_KEY}"),
        replace(again, name=f"{name}, unchanged", before="vacuum analyze ledger"),
        replace(again, name=f"{name}, 1% changed", before=partial(_tidy_and_change, bench)),
    ]


def _tidy_and_change(bench: Bench) -> None:
    query(bench.target, "vacuum ledger")
    change_a_hundredth(bench)
