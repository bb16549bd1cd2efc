"""One round: the logged keys are read again from the source, and written to the target in sets."""

from functools import partial

from psycopg import sql

from engine.postgres.catalog import Table, unique_keys
from engine.postgres.session import compose
from engine.replication import log
from engine.replication.fitting import ensure_key, is_keyed
from engine.replication.jobs import Job
from engine.replication.replica import Replica, column_definitions
from engine.replication.shape import Shape

_CHANGES = sql.Identifier("pg_temp", "splitdeck_changes")


def apply_logged(job: Job, shape: Shape, target: Table, numbers: list[int]) -> dict[int, int]:
    """Call under the job's snapshot, with the ranges that have entries. Returns how many keys each has written.
    A row is written as it is now, so writing it again after a crash does no harm."""
    unique = unique_keys(job.target, target)
    if not is_keyed(unique, shape):
        with job.ledger.writing():
            ensure_key(job.target, target, shape)
    # Rows of different ranges can compete for a unique value, and then have to be written together.
    are_entangled = len(unique) > 1 or any(column.is_loose_text for column in shape.key)
    batches = [tuple(numbers)] if are_entangled else [(number,) for number in numbers]
    written = job.share_out(shape.identifier, batches, partial(_apply, shape, target))
    log.consume(job.source, job.plan)
    return {number: keys for batch in written.values() for number, keys in batch.items()}


def _apply(shape: Shape, target: Table, job: Job, numbers: tuple[int, ...]) -> dict[int, int]:
    session, wanted = job.target, sql.Identifier(log.WANTED)
    with job.ledger.writing():
        session.execute(
            compose("create temp table {} ({}, {} boolean) on commit drop", _CHANGES, column_definitions(shape), wanted)
        )
        # One index lookup a key. Any other join would read the whole target once for every range.
        session.execute("set local enable_hashjoin = off; set local enable_mergejoin = off")
        keys = {
            number: job.copy(
                log.changed_rows(job.source, job.plan, shape, number),
                _CHANGES,
                [*shape.names, log.WANTED],
                lambda _: job.turn.check(),
            )
            for number in numbers
        }
        replica = Replica(session, target, shape, _CHANGES)
        present = session.value(compose("select count(*) from {} where {}", _CHANGES, wanted))
        if present < sum(keys.values()):
            replica.delete_unwanted()
        if present and replica.update() < present:
            replica.insert()
    return keys
