"""Stages one bundle of a pooled load's files."""

import math
import time
from collections.abc import Callable, Sequence
from functools import partial
from pathlib import Path

from msgspec import structs

from engine.errors import LoadError, TransientError
from engine.kept.files import keep_files
from engine.kept.imports import Import, import_of
from engine.kept.writing import keep
from engine.plan import LoadPlan
from engine.pool.arrivals import Arrival, Doorway, storable
from engine.pool.gathered import Gatherer
from engine.pool.gathered_text import TextGatherer
from engine.pool.gathered_xml import XmlGatherer
from engine.pool.layouts import Layout, sources_and_columns
from engine.pool.ledger import Known, Ledger
from engine.pool.plans import file_id, skips_loaded_files, source_of, tables_of
from engine.pool.transforming import Transformer
from engine.pool.worklist import Bundle, Entry, Receipt, Worklist
from engine.rows.reworded import readings
from engine.rows.values import NUMBER_KINDS
from engine.splitting import Child, children_of, left_out
from engine.tally import total

PACKAGE_CELLS = 200_000
FILES_AT_A_TIME = 2500
STILL_WRITTEN = "is still being written"

Progress = Callable[[int, int], None]  # rows so far, and as many as are expected


def child_name(plan: LoadPlan, table: int, bundle: Bundle) -> str:
    name = f"{plan.name} ({plan.related[table - 1].target.table})" if table else plan.name
    return name if bundle.is_only else f"{name}, files {bundle.first:,} to {bundle.first + len(bundle.paths) - 1:,}"


def description(plan: LoadPlan, layout: Layout) -> Import:
    described = import_of(plan, layout.tables[0].fields, source_of(plan).path, source_of(plan))
    return structs.replace(described, is_pooled=bool(plan.standard), is_listed=bool(plan.pool and plan.pool.listed))


def stage_bundle(plan: LoadPlan, inbox: Path, work: Worklist, number: int, progress: Progress) -> Receipt:
    """Unless an earlier attempt has. Rows with a problem are left out, and their children's tallies name it."""
    layout, bundle, receipt = work.bundle(number)
    if not receipt:
        with work.session.transaction():
            # Publishing flushes the log, and checks that the rows are all there.
            work.session.execute("set local synchronous_commit = off")
            transformer = Transformer(plan, layout, inbox, work, partial(keep, work.fence, description(plan, layout)))
            receipt = BundleReader(plan, layout, inbox, work, transformer, progress).read(bundle)
            work.fence.hold_unpublished()
            if plan.standard:
                keep_files(work.fence, transformer.kept_files, plan.pool.folder if plan.pool else "")
            work.sign(number, receipt)
    return receipt


class BundleReader:
    def __init__(
        self, plan: LoadPlan, layout: Layout, inbox: Path, work: Worklist, transformer: Transformer, progress: Progress
    ) -> None:
        self._plan, self._work, self._transformer, self._progress = plan, work, transformer, progress
        self._ledger = Ledger(work.session, layout.ledger) if layout.ledger else None
        self._doorway, self._gatherer = Doorway(inbox), _gatherer(plan, layout)
        self._is_adding = skips_loaded_files(plan)
        self._entries: dict[int, Entry] = {}
        self._files: dict[int, Arrival] = {}
        self._unchanged = 0
        self._share = 0.0

    def read(self, bundle: Bundle, until: float = math.inf) -> Receipt:
        """A preview leaves out the files that it has not reached by `until`, on the monotonic clock."""
        for start in range(0, len(bundle.paths), FILES_AT_A_TIME):
            paths = bundle.paths[start : start + FILES_AT_A_TIME]
            known = self._known(paths)
            for done, path in enumerate(paths, start):
                self._share = (done + 1) / len(bundle.paths)
                self._take(bundle.first + done, path, known.get(path))
                if self._gatherer.held > PACKAGE_CELLS:
                    self._flush(bundle)
                if time.monotonic() > until:
                    self._flush(bundle)
                    return self._receipt(bundle)
            self._flush(bundle)
        return self._receipt(bundle)

    def _known(self, paths: Sequence[str]) -> dict[str, Known]:
        states = ("withdrawn", "loaded") if self._is_adding else ("withdrawn",)
        return self._ledger.known([*map(storable, paths)], states) if self._ledger else {}

    def _take(self, position: int, path: str, known: Known | None) -> None:
        file = self._doorway.take(path, known.stamps if known else None)
        if known and file.stamp in known.stamps:
            self._unchanged += 1
            return
        entry = Entry(position, file.path, self._id(file), file.digest, file.stamp, file.size)
        self._entries[position], self._files[position] = entry, file
        content, file.content = file.content, None
        try:
            if file.problem:
                raise LoadError(file.problem)
            if file.is_waiting:
                entry.state = "waiting"
            elif known and file.digest in known.digests:
                entry.state = "skipped"
            elif (
                content is not None
                and not source_of(self._plan).label
                and self._gatherer.add(position, file.path, content)
            ):
                return
        except LoadError as error:
            self._transformer.reject(entry, error)
        if entry.state == "read":
            self._alone(position)

    def _alone(self, position: int) -> None:
        rows = 0

        def more(count: int) -> None:
            nonlocal rows
            self._tell(rows := rows + count)

        self._transformer.alone(self._files[position], self._entries[position], more)

    def _flush(self, bundle: Bundle) -> None:
        for files in self._gatherer.take():
            for position in self._transformer.together(files, self._entries):
                self._alone(position)
        for entry in self._entries.values():
            if entry.state == "waiting":
                self._leave(entry)
        self._work.add(bundle.number, list(self._entries.values()))
        self._entries, self._files = {}, {}
        self._tell(0)

    def _leave(self, entry: Entry) -> None:
        """Only a load that adds to what earlier ones loaded can leave a file to the next."""
        entry.reason = f"{entry.path} {STILL_WRITTEN}."
        if self._plan.pool and self._plan.pool.listed:
            entry.state = "rejected"
        elif not self._is_adding:
            raise TransientError(entry.reason)

    def _tell(self, more: int) -> None:
        accounts = self._transformer.accounts
        rows = more + sum(tally.read for account in accounts for tally in account.tallies.values())
        self._progress(rows, round(rows / self._share))

    def _id(self, file: Arrival) -> int:
        """A file that every run reads again keeps its id when its content changes."""
        key = self._work.fence.claim.load if self._plan.standard else self._ledger and self._ledger.key
        return file_id(key.bytes + f"{file.path}\0{file.digest * self._is_adding}".encode()) if key else 0

    def _receipt(self, bundle: Bundle) -> Receipt:
        plan, accounts = self._plan, self._transformer.accounts
        children = [
            [Child(child_name(plan, table, bundle), (None,), total(account.tallies.values()))]
            for table, account in enumerate(accounts)
        ]
        own = accounts[0]
        if plan.split:
            children[0] = children_of(plan, own.tallies)
        untaken = left_out(plan, own.passed_over)
        unknown = [each.left_out(it) for each in plan.bindings if (it := own.unknown.get(each.column))]
        notices = [*(notice for account in accounts for notice in account.notices), *unknown, *untaken.notices]
        return Receipt(children, self._unchanged, notices, untaken.ignored)


def _gatherer(plan: LoadPlan, layout: Layout) -> Gatherer:
    tables = sources_and_columns(tables_of(plan), layout.tables)
    source, wanted = tables[0]
    if source.record:
        return XmlGatherer(tables)
    numbers = {
        name
        for field in layout.tables[0].fields
        for name in field.sources
        if any(reading.read_as.kind in NUMBER_KINDS for reading in readings(field))
    }
    numbers |= set(source.unpivot.columns if source.unpivot else ())
    return TextGatherer(source, wanted, numbers, is_exact=not plan.columns)
