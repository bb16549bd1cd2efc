"""A table into a cube of 50 partitions, beside the same load unsplit: into a cube of one, and into a plain table."""

from benchmarks.bench import Bench
from tests.support.databases import query

PARTITIONS = 50
ENTITIES = 200
COLUMNS = {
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


def cube(bench: Bench) -> None:
    source = {"connection": "source", "table": "ledger"}
    target = {"connection": "target", "table": "ledger", "amounts": ["amount"]}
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
    bench.console.apply(
        {"integrations": [{"name": "Unsplit", "source": source, "target": target, "export_mode": "append"}]}
    )
    for name, filters in criteria.items():  # Rest is the fiftieth
        definition = {
            **target,
            "name": "Cube",
            "kind": "cube",
            "columns": [{"name": column, "type": type_} for column, type_ in COLUMNS.items()],
            "partitions": [{"name": f"P{at + 1}", "filters": each} for at, each in enumerate(filters)],
            "dtps": [{"source": source}],
        }
        query(bench.target, _EMPTY + "drop schema public cascade; create schema public")
        whole = definition | {"name": "Whole", "table": "whole", "partitions": []}
        bench.console.apply({"partitioned_objects": [definition, whole]})
        contenders = [
            bench.splitdeck("Unsplit integration, new table", "integration", "Unsplit", before=_EMPTY),
            bench.splitdeck("New cube, unsplit", "object", "Whole", before=_EMPTY, table="whole"),
            bench.splitdeck(f"New cube, {PARTITIONS} partitions", "object", "Cube", before=_EMPTY),
        ]
        plain, unsplit, split = bench.compare(f"Cube by {name}: {bench.rows:,} rows", contenders).values()
        print(f"\nIt takes {split / unsplit:.2f} times the unsplit cube's time, {split / plain:.2f} times the table's.")


# Each run creates its target, the cube's partitions too, within its time.
_EMPTY = "drop schema if exists splitdeck_postgres cascade;"
_DAYS = f"""
    select date '2024-01-01' + 22 * n + last from generate_series(0, {PARTITIONS - 2}) n, unnest(array[0, 21]) last
    order by 1
"""
