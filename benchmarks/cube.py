"""A table into a cube of 50 partitions, beside the same load unsplit: into a cube of one, and into a plain table."""

from benchmarks.bench import Bench
from benchmarks.goals import Goal
from benchmarks.ledger import COLUMNS, ENTITIES, SOURCE, TARGET, define
from tests.support.databases import query

PARTITIONS = 50


def cube(bench: Bench) -> None:
    entities = [f"E{number:03}" for number in range(ENTITIES)]
    days = [str(day) for (day,) in query(bench.source, _DAYS)]
    criteria = {
        "values": [
            [{"column": "entity", "op": "in", "value": entities[at::PARTITIONS]}] for at in range(PARTITIONS - 1)
        ],
        "ranges": [
            [{"column": "posted", "op": "between", "value": days[2 * at : 2 * at + 2]}] for at in range(PARTITIONS - 1)
        ],
    }
    define(bench, "Unsplit", SOURCE)
    for name, filters in criteria.items():  # Rest is the fiftieth
        definition = {
            **TARGET,
            "name": "Cube",
            "kind": "cube",
            "columns": COLUMNS,
            "partitions": [{"name": f"P{at + 1}", "filters": each} for at, each in enumerate(filters)],
            "dtps": [{"source": SOURCE}],
        }
        query(bench.target, _EMPTY + "drop schema public cascade; create schema public")
        whole = definition | {"name": "Whole", "table": "whole", "partitions": []}
        bench.console.apply({"partitioned_objects": [definition, whole]})
        contenders = [
            bench.splitdeck("Unsplit integration, new table", "integration", "Unsplit", before=_EMPTY),
            bench.splitdeck("New cube, unsplit", "object", "Whole", before=_EMPTY, table="whole"),
            bench.splitdeck(f"New cube, {PARTITIONS} partitions", "object", "Cube", before=_EMPTY),
        ]
        goal = Goal(contenders[2].name, contenders[0].name, 1.5)
        bench.compare(f"Cube by {name}: {bench.rows:,} rows", contenders, [goal])


# Each run creates its target, the cube's partitions too, within its time.
_EMPTY = "drop schema if exists splitdeck_postgres cascade;"
_DAYS = f"""
    select date '2024-01-01' + 22 * n + last from generate_series(0, {PARTITIONS - 2}) n, unnest(array[0, 21]) last
    order by 1
"""
