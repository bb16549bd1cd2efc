"""The initial load, and every later one that brings the target in line.

The ranges copy their rows to staging under one snapshot. One transaction then makes the staging the target, or writes
only what differs, so readers see the table before or after. The triggers are older than the snapshot, so whatever it
does not hold is in the log.
"""

from contextlib import suppress
from dataclasses import dataclass

import psycopg
from psycopg import sql

from engine.errors import LoadError, StartOverError
from engine.postgres.catalog import Table, find_table
from engine.postgres.new_tables import can_become_target, place_for
from engine.postgres.predicates import where
from engine.postgres.session import compose, each
from engine.replication import log
from engine.replication.fitting import adapted, check_fit, ensure_key
from engine.replication.jobs import Job
from engine.replication.ledger import Record, Setup, storage_of
from engine.replication.replica import Replica, column_definitions
from engine.replication.shape import Shape
from engine.replication.wiring import Wiring
from engine.slices import And, Slice
from engine.tally import counted


@dataclass(frozen=True)
class Loaded:
    rows: dict[int, int]  # by range
    summary: str


@dataclass(frozen=True)
class Load:
    """Call `run` under the job's snapshot."""

    job: Job
    shape: Shape
    wiring: Wiring
    earlier: Record | None  # if the target's rows are this replication's
    kept: Slice  # the rows that the target may hold
    inserted: Slice  # those of them that it must
    adopts: bool = False

    def run(self) -> Loaded:
        job, ledger = self.job, self.job.ledger
        job.turn.loading(is_first=not self.earlier, ranges=len(job.plan.ranges))
        is_new = not find_table(job.target, job.plan.target_table)
        with ledger.writing():
            job.target.execute(
                compose(
                    "drop table if exists {0}; create {1} table {0} ({2}, {3} boolean) with (autovacuum_enabled = off)",
                    ledger.staging,
                    sql.SQL("" if is_new else "unlogged"),
                    column_definitions(self.shape),
                    sql.Identifier(log.WANTED),
                )
            )
        try:
            rows = job.share_out(self.shape.identifier, range(1, len(job.plan.ranges) + 1), self._stage)
            with ledger.writing():
                target, summary = self._publish(sum(rows.values()))
                storage = storage_of(job.target, target)
                ledger.write(Record(Setup.of(job.plan), self.shape, self.wiring, target.oid, storage=storage))
                job.turn.check()
        except Exception:
            with suppress(psycopg.Error, LoadError), ledger.writing():  # otherwise the next load drops it
                job.target.execute(compose("drop table if exists {}", ledger.staging))
            raise
        # Where the filters differ, the log may hold rows that the load has left out.
        log.consume(job.source, job.plan, only_whole_table=job.plan.initial != job.plan.following)
        return Loaded(rows, summary)

    def _stage(self, job: Job, number: int) -> int:
        copied = 0

        def progress(rows: int) -> None:
            nonlocal copied
            copied += rows
            job.turn.loaded(number, copied)
            job.turn.check()

        rows = compose(
            "select {}, {} is true from {} where {}",
            sql.SQL(", ").join(column.value for column in self.shape.columns),
            sql.SQL("true") if self.inserted == self.kept else where(self.inserted),
            self.shape.identifier,
            where(And((self.kept, list(job.plan.ranges.values())[number - 1]))),
        )
        job.turn.loaded(number, 0)
        with job.ledger.writing():
            staged = job.copy(rows, job.ledger.staging, [*self.shape.names, log.WANTED], progress)
        job.turn.loaded(number, staged, is_all=True)
        return staged

    def _publish(self, copied: int) -> tuple[Table, str]:
        session, plan, staging = self.job.target, self.job.plan, self.job.ledger.staging
        if session.value(compose("select count(*) from {}", staging)) != copied:
            raise StartOverError(f'The staged rows in "{session.name}" were lost.')
        if not (table := find_table(session, plan.target_table)):
            return self._create(), f"Created the table with {counted(copied)}."
        session.execute(compose("lock table {} in share row exclusive mode", table.identifier))
        if self.earlier and self.adopts:
            is_same_source = self.earlier.setup.capture == plan.capture
            table = adapted(session, table, self.earlier.shape, self.shape, is_same_source)
        check_fit(table, self.shape)
        session.execute(compose("analyze {} ({})", staging, each("{0}", [*self._key, log.WANTED])))
        replica = Replica(session, table, self.shape, staging)
        if not (self.earlier or plan.deletes_other_rows) and (others := replica.count_unstaged()):
            raise LoadError(
                f"The target {plan.target_table} already holds {counted(others)} that the filtered source does not, "
                "and nothing was changed. Choose another table, or edit the replication so that it deletes the rows "
                'that the source lacks ("other_rows: delete" in a definitions file).'
            )
        counts = {"deleted": replica.delete_unstaged(), "updated": replica.update(), "inserted": replica.insert()}
        ensure_key(session, table, self.shape)
        session.execute(compose("drop table {}", staging))
        done = ", ".join(f"{count:,} {what}" for what, count in counts.items() if count)
        return table, f"Brought the target in line. Rows: {done}." if done else "The target was already in line."

    def _create(self) -> Table:
        session, staging = self.job.target, self.job.ledger.staging
        schema, name = place_for(session, self.job.plan.target_table)
        parts = {"staging": staging, "table": sql.Identifier(schema, name), "key": each("{0}", self._key)}
        parts |= {"wanted": sql.Identifier(log.WANTED), "names": each("{0}", self.shape.names)}
        parts |= {"schema": sql.Identifier(schema), "name": sql.Identifier(name)}
        parts |= {"moved": sql.Identifier(schema, self.job.ledger.staging_name)}
        if can_become_target(session, staging, schema):
            making = """alter table {staging} drop {wanted}, reset (autovacuum_enabled);
                        alter table {staging} set schema {schema}; alter table {moved} rename to {name}"""
        else:
            making = "create table {table} as select {names} from {staging}; drop table {staging}"
        session.execute(
            compose(making + "; alter table {table} add primary key ({key}); analyze {table} ({key})", **parts)
        )
        table = find_table(session, f"{schema}.{name}")
        assert table
        return table

    @property
    def _key(self) -> list[str]:
        return [column.name for column in self.shape.key]
