"""Moves the children of a table or view into staging."""

import secrets
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import partial

import polars as pl
from psycopg import sql

from engine.errors import DataError, LoadError
from engine.kept.imports import import_of
from engine.kept.writing import keep, trace_for
from engine.layout import BATCH, LINE, MEMBER, Field
from engine.monitor import Monitor, report
from engine.plan import LoadPlan
from engine.postgres.copying import copy_in, copy_out, one_behind
from engine.postgres.fence import Fence
from engine.postgres.publishing import find_target
from engine.postgres.session import compose, each, translated
from engine.postgres.source import Snapshot, cast_values
from engine.postgres.staging import Staging
from engine.rows.convert import Package, loaded, notes_on_rules
from engine.rows.copy_text import CopyTextReader
from engine.split_methods.method import MAX_CHILDREN, Member
from engine.splitting import Child
from engine.survey import Survey, survey
from engine.tally import Tally, total
from engine.transform import columns_read, passes_through

MAX_NARROWED = 10  # finding a child at fault costs several scans, so a bundle gives up after this many


@dataclass
class TableLoad:
    plan: LoadPlan
    source: Snapshot
    fence: Fence
    monitor: Monitor
    child_count: int = MAX_CHILDREN + 1  # once known, a scan for all of the children needs no list of members
    rows_read: int = 0

    def survey(self) -> Survey:
        target = find_target(self.fence.session, self.plan)
        found = survey(self.plan, self.source, target, Staging(self.fence).provenance())
        self.plan = found.plan
        for note in notes_on_rules(found.plan, found.fields):
            self.monitor.log(note)
        if not found.left_out.notices:
            self.child_count = len(found.children)
        return found

    def open_staging(self, found: Survey) -> list[Child]:
        """Returns the children that an earlier plan staged and that are still right."""
        staging = Staging(self.fence)
        with self.fence.session.transaction():
            self.fence.hold_unpublished()
            if found.unchanged:
                staging.keep_only(found.unchanged)
            else:
                description = import_of(self.plan, found.fields, self.source.source.table)
                staging.create(description, found.target, with_lines=False, with_members=self.plan.publishes_each)
            staging.set_provenance(found.provenance)
            return staging.signed(found.children)

    def stage(self, fields: Sequence[Field], children: Sequence[Child]) -> None:
        """Stages a bundle in one scan, or narrows it down to the children at fault and stages the others."""
        is_serial = bool(self.plan.split and self.plan.split.serial)
        patience = 1 if is_serial else MAX_NARROWED
        pending = [self._unsettled(children, Staging(self.fence).signed(children))]
        while pending and patience:
            if not (batch := pending.pop()):
                continue
            rows_before = self.rows_read
            try:
                settled = self._stage_batch(fields, batch)
            except DataError as error:
                self.rows_read = rows_before
                if len(batch) == 1:
                    patience -= 1
                    self.monitor.failed({batch[0].name: str(error)})
                else:
                    pending += [batch[len(batch) // 2 :], batch[: len(batch) // 2]]
                continue
            self.rows_read = rows_before + sum(child.tally.read for child in settled)
            if is_serial and settled[0].tally.problem:
                batch, pending = batch[: [child.name for child in batch].index(settled[0].name)], []
            pending.append(self._unsettled(batch, settled))

    def pipe(self, values: sql.Composed, children: Sequence[Child], table: sql.Identifier, columns: list[str]) -> None:
        with copy_out(self.source.session, self._select(values, children), "binary", self._count) as blocks:
            copied = copy_in(self.fence.session, table, columns, "binary", blocks)
        self._check_count(copied, sum(child.tally.read for child in children))

    def _unsettled(self, children: Sequence[Child], settled: Sequence[Child]) -> list[Child]:
        report(self.monitor, settled)
        names = {child.name for child in settled}
        return [child for child in children if child.name not in names]

    def _stage_batch(self, fields: Sequence[Field], children: list[Child]) -> list[Child]:
        """Returns the children, all staged; or else those that have bad rows, and then none is staged."""
        session, staging = self.fence.session, Staging(self.fence)
        batch = secrets.randbits(31)
        with translated(session), session.transaction():
            if passes_through(self.plan, fields):
                values = compose("{}, {}::integer", cast_values(fields), sql.Literal(batch))
                if self.plan.split and self.plan.publishes_each:
                    values = compose("{}, {}", values, self.source.member_text(self.plan.split))
                self.pipe(values, children, staging.table, self._staged_columns(fields))
            else:
                children = self._convert(fields, children, batch)
            if at_fault := [child for child in children if child.tally.problem]:
                children = at_fault
                staging.leave_only_traces(batch, [member for child in children for member in child.members])
            staging.sign(batch, children)
        return children

    def _staged_columns(self, fields: Sequence[Field]) -> list[str]:
        return [*(field.name for field in fields), BATCH, *[MEMBER] * self.plan.publishes_each]

    def _convert(self, fields: Sequence[Field], children: list[Child], batch: int) -> list[Child]:
        plan = self.plan
        dimension = MEMBER if plan.split else None
        names = columns_read(plan, fields)
        description = import_of(plan, fields, self.source.source.table)
        member = self.source.member_text(plan.split) if plan.split else sql.SQL("null")
        values = each("{0}, ", names, "") + member
        key = [field.source for field in fields if field.name in plan.target.key and field.source] or names[:3]
        columns = self._staged_columns(fields)
        tallies: defaultdict[Member, Tally] = defaultdict(Tally)

        def store(package: Package) -> None:
            keep(self.fence, description, package.trace, batch)
            # A table's rows have no lines, so the batch takes that column's place.
            csv = replace(package, rows=package.rows.with_columns(pl.lit(batch).alias(LINE))).csv(with_line=True)
            copy_in(self.fence.session, Staging(self.fence).table, columns, "csv", [csv])

        query = self._select(values, children)
        with one_behind() as write, copy_out(self.source.session, query, "csv", self._count) as blocks:
            reader = CopyTextReader(blocks, [*names, MEMBER], self.source.source.table, key)
            for package in loaded(plan, reader, fields, dimension=dimension, trace=trace_for(plan)):
                write(partial(store, package))
                for each_member, tally in package.tallies.items():
                    tallies[each_member] += tally
        counted = [Child(c.name, c.members, total(tallies[member] for member in c.members)) for c in children]
        for planned, child in zip(children, counted, strict=True):
            self._check_count(child.tally.read, planned.tally.read)
        return counted

    def _select(self, values: sql.Composed, children: Sequence[Child]) -> sql.Composed:
        split = self.plan.split if len(children) < self.child_count else None
        members = [member for child in children for member in child.members]
        return self.source.select(values, self.plan.filter, split, members)

    def _count(self, rows: int) -> None:
        self.rows_read += rows
        self.monitor.progress(self.rows_read)

    def _check_count(self, copied: int, planned: int) -> None:
        if copied != planned:
            raise LoadError(
                f"The source {self.source.source.table} gave {copied:,} rows where it had counted {planned:,} under "
                "the same snapshot. A view that depends on the time or on chance cannot be loaded reliably."
            )
