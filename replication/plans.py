"""From a replication's definition to what the engine works with."""

from uuid import UUID

from connections.spec import database
from console import definitions
from console.errors import RefusedError
from console.models import Definition
from engine.replication.plan import ReplicationPlan
from replication.spec import REPLICATION, Replication


def plan_of(replication: Replication, key: UUID) -> ReplicationPlan:
    source, target, ranges = replication.source, replication.target, replication.ranges
    return ReplicationPlan(
        key=key,
        source=database(source.connection),
        source_table=source.table,
        target=database(target.connection),
        target_table=target.table,
        initial=source.rows("initial_load"),
        following=source.rows("replication"),
        range_column=ranges.column if ranges else None,
        bounds=ranges.bounds if ranges else (),
        deletes_other_rows=target.other_rows == "delete",
    )


def stored_plan(definition: Definition) -> ReplicationPlan:
    return plan_of(definitions.read(REPLICATION, definition), definition.key)


def still_defined(pk: int) -> Definition:
    if not (definition := Definition.objects.filter(pk=pk).first()):
        raise RefusedError("The replication has been deleted.")
    return definition
