"""Reads how a replication stands, and changes nothing."""

from engine.postgres.catalog import Table, find_table
from engine.postgres.session import Session, connect
from engine.replication.ledger import Ledger, Record
from engine.replication.plan import ReplicationPlan
from engine.replication.shape import Shape, shape_of, source_table
from engine.replication.wiring import Wiring, outline, wiring_of


def inspected(source: Session, plan: ReplicationPlan) -> tuple[Shape, Wiring]:
    table = source_table(source, plan.source_table)
    return shape_of(source, table), wiring_of(source, plan, table)


def outline_of(source: Session, plan: ReplicationPlan) -> str:
    return outline(*inspected(source, plan))


def own_target(target: Session, plan: ReplicationPlan, record: Record | None) -> tuple[Record | None, Table | None]:
    """The record, unless it is of another table; and the table."""
    table = find_table(target, plan.target_table)
    return record if record and table and table.oid == record.target else None, table


def standing_record(plan: ReplicationPlan) -> Record | None:
    """None while a load is due."""
    with connect(plan.target) as session:
        record, _ = own_target(session, plan, Ledger(session, plan.key).read())
    return record if record and record.stands_for(plan) else None


def added_columns(source: Session, plan: ReplicationPlan) -> list[str]:
    """Raises what the next round would, if a column or a trigger has been changed."""
    if not (record := standing_record(plan)):
        return []
    whole, wiring = inspected(source, plan)
    shape = whole.kept_as(record.shape)
    wiring.check(plan, record.wiring)
    return whole.added_since(shape)
