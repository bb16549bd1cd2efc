"""A table into a DataStore, its delta on into a cube, and an undo, beside a merge into a plain table."""

from dataclasses import replace
from functools import partial

from benchmarks.bench import Bench, Contender
from benchmarks.goals import Goal
from benchmarks.keyed import BEFORE_THE_CHANGE, KEYED, change_a_hundredth
from benchmarks.ledger import COLUMNS, SOURCE, TARGET, define
from benchmarks.modes import FORGET_LOADS
from benchmarks.standard import undo

# A delta adds a before and an after image to a cube, so only their sum counts as a row.
_CUBE = "(select sum(amount) as amount from summary group by id) cells"


def datastore(bench: Bench) -> None:
    define(bench, "Plain", SOURCE, target=KEYED, export_mode="merge")
    store = {**KEYED, "name": "Store", "kind": "datastore", "table": "store", "dtps": [{"source": SOURCE}]}
    delta = {"source": {"object": "Store"}, "settings": {"extraction": "delta"}}
    cube = {**TARGET, "name": "Summary", "kind": "cube", "table": "summary", "dtps": [delta]}
    bench.console.apply({"partitioned_objects": [each | {"columns": COLUMNS} for each in (store, cube)]})

    def twice(what: str, kind: str, definition: str, table: str) -> list[Contender]:
        first = bench.splitdeck(f"{what}, first load", kind, definition, before=FORGET_LOADS, table=table)
        change = partial(change_a_hundredth, bench)
        return [first, replace(first, name=f"{what}, 1% changed", before=change, empties_target=False)]

    def onward(name: str) -> Contender:
        return bench.splitdeck(name, "object", "Summary", table=_CUBE, empties_target=False).by_command_only()

    plain, stored = (
        twice("Plain table", "integration", "Plain", "ledger"),
        twice("DataStore", "object", "Store", "store"),
    )
    initial, changes = onward("All of it on into a cube"), onward("The 1% on into the cube")
    both = f"(select * from {_CUBE} where (select sum(amount) from store) = (select sum(amount) from summary)) alike"
    undone = undo(bench, "Undo of the 1%, in both", 1, table=both, expected=BEFORE_THE_CHANGE, empties_target=False)
    # A DataStore writes each row twice: as active, and into its change log.
    goals = [Goal(ours.name, limit.name, 2) for ours, limit in zip(stored, plain, strict=True)]
    goals += [Goal(each.name, plain[1].name, 1 / 2) for each in (changes, undone)]
    contenders = [*plain, stored[0], initial, stored[1].by_command_only(), changes, undone]
    bench.compare(f"DataStore: {bench.rows:,} rows", contenders, goals)
