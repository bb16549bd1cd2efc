"""One turn of a replication: looks at source and target, and loads or applies whatever is needed."""

import time
from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field

from msgspec import structs

from engine.errors import LoadError, StartOverError
from engine.postgres.catalog import Table
from engine.postgres.fence import end_earlier_sessions
from engine.postgres.session import connect
from engine.replication import capture, log
from engine.replication.applying import apply_logged
from engine.replication.examining import inspected, own_target, standing_record
from engine.replication.faults import Remedy
from engine.replication.fitting import check_fit
from engine.replication.jobs import Job, Turn, opened
from engine.replication.ledger import Record, Setup, claim_of, storage_of
from engine.replication.loading import Load, Loaded
from engine.replication.plan import ReplicationPlan
from engine.replication.shape import Shape, checked_shape, conditions_of, source_table
from engine.replication.suiting import check_target
from engine.replication.wiring import outline
from engine.slices import Or, Slice
from engine.tally import counted


@dataclass
class Report:
    """What a turn has done. The dictionaries are by range number."""

    ranges: list[str]
    loaded: Loaded | None = None
    changes: dict[int, log.Backlog] = field(default_factory=dict)  # that it has applied
    keys: dict[int, int] = field(default_factory=dict)
    added_columns: list[str] = field(default_factory=list)
    outline: str = ""

    @property
    def rows(self) -> Counter[int]:
        return Counter(self.loaded.rows if self.loaded else {}) + Counter(self.keys)

    def __str__(self) -> str:
        sentences = [self.loaded.summary] if self.loaded else []
        if changes := sum(each.changes for each in self.changes.values()):
            sentences.append(f"Applied {counted(changes, 'change')} to {counted(sum(self.keys.values()), 'key')}.")
        sentences = sentences or ["No changes were waiting."]
        if self.added_columns:
            sentences.append(f"New in the source, and not replicated until adopted: {', '.join(self.added_columns)}.")
        return " ".join(sentences)


def follow(plan: ReplicationPlan, turn: Turn, remedy: Remedy | None = None) -> Report:
    with opened(plan, turn) as job:
        report = Report(list(plan.ranges))
        end_earlier_sessions(job.source, claim_of(plan.key, turn.number))
        record, target = own_target(job.target, plan, job.ledger.take())
        if remedy or not record or not record.stands_for(plan):
            _install_and_load(job, record, target, remedy == "adopt", report)
            if plan.initial == plan.following:
                return report
        while not _round(job, report):
            pass
        return report


def followed_shape(plan: ReplicationPlan) -> Shape | None:
    """The columns that the target follows, unless a load is due."""
    record = standing_record(plan)
    return record.shape if record else None


def mark_changed(plan: ReplicationPlan, number: int, keys: Iterable[Sequence[str]]) -> int:
    """Has the next round read these keys again, as part of the range with this number."""
    if not (shape := followed_shape(plan)):
        raise LoadError("The replication has a load to make first.")
    with connect(plan.source) as session:
        return log.note_keys(session, plan, shape, number, keys)


def _install_and_load(job: Job, record: Record | None, target: Table | None, adopts: bool, report: Report) -> None:
    plan = job.plan
    adopts = bool(record and (adopts or record.setup.capture != plan.capture))
    whole = shape = checked_shape(job.source, plan)
    if record and not adopts:
        shape = whole.kept_as(record.shape)
    if target:
        check_target(job, shape, target)
    if target and not adopts:
        check_fit(target, shape)
    if record:
        with job.ledger.writing():
            job.ledger.write(structs.replace(record, is_void=True))
    capture.install(job.source, plan, shape, confirm=lambda: job.turn.installing(plan))
    job.begin(shape.identifier)
    found, wiring = inspected(job.source, plan)
    if found != whole:
        raise StartOverError(f"The source {plan.source_table} was altered just as the load began.")
    wiring.check(plan)
    # Rows that came by replication stay, although the initial load's own filter does not admit them.
    keeps = record and _initial_only(record.setup) == _initial_only(Setup.of(plan))
    report.loaded = Load(
        job, shape, wiring, record, _either(plan) if keeps else plan.initial, plan.initial, adopts
    ).run()
    report.added_columns, report.outline = whole.added_since(shape), outline(whole, wiring)


def _round(job: Job, report: Report) -> bool:
    """False if it had to do something else first."""
    plan = job.plan
    record, target = own_target(job.target, plan, job.ledger.read())
    if not (record and target):
        raise StartOverError(f"The target {plan.target_table} has just been dropped.")
    job.begin(source_table(job.source, plan.source_table).identifier)
    whole, wiring = inspected(job.source, plan)
    shape = whole.kept_as(record.shape)
    wiring.check(plan, record.wiring)
    check_fit(target, shape)
    report.added_columns, report.outline = whole.added_since(shape), outline(whole, wiring)
    backlogs = log.backlogs(job.source, plan)
    is_marked, is_target_emptied = log.WHOLE_TABLE in backlogs, not record.storage <= storage_of(job.target, target)
    if is_marked or is_target_emptied or wiring.hides_changes_since(record.wiring):
        is_emptied = is_marked and len(wiring.parts) == 1 and wiring.has_other_storage(record.wiring)
        inserted = plan.initial if is_target_emptied or wiring.partitions_since(record.wiring) else plan.admitted
        kept = plan.following if is_emptied else _either(plan)
        report.loaded = Load(job, shape, wiring, record, kept, inserted).run()
        return plan.initial == plan.following
    if wiring != record.wiring:
        for partition in wiring.partitions_since(record.wiring):  # one that is attached brings its rows with it
            log.note_rows_of(job.source, plan, shape, partition.identifier)
        job.source.execute("commit")
        with job.ledger.writing():
            job.ledger.write(structs.replace(record, wiring=wiring))
        return False
    if backlogs:
        began = time.monotonic()
        report.keys = apply_logged(job, shape, target, list(backlogs))
        took = time.monotonic() - began
        report.changes = {number: log.Backlog(each.changes, each.lag + took) for number, each in backlogs.items()}
    else:
        job.source.execute("commit")
    return True


def _either(plan: ReplicationPlan) -> Slice:
    return plan.initial if plan.initial == plan.following else Or((plan.initial, plan.following))


def _initial_only(setup: Setup) -> set[Slice]:
    return set(conditions_of(setup.initial)) - set(conditions_of(setup.following))
