"""Compares a target with its source, over the rows that both filters admit.

Each server adds up its rows' digests by range and bucket. Only the buckets that differ are read again, as digests in
the order of their keys' digests, and merged. So memory stays level, and each side is scanned at most twice.
"""

import heapq
from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Iterator
from contextlib import AbstractContextManager, ExitStack, closing, contextmanager
from dataclasses import replace
from itertools import groupby, islice
from operator import itemgetter
from typing import Any, NamedTuple

from psycopg import sql

from engine.errors import LoadError
from engine.postgres.catalog import Table, find_table
from engine.postgres.session import Session, compose, connect
from engine.postgres.source import LOCK_TIMEOUT
from engine.replication import log
from engine.replication.digests import PACKAGE_ROWS, Side
from engine.replication.findings import Checksum, Findings, Kind, RangeFindings, ShownRow
from engine.replication.fitting import check_fit
from engine.replication.ledger import Ledger
from engine.replication.placing import Placing, range_if
from engine.replication.plan import ReplicationPlan
from engine.replication.shape import Column, Shape, shape_of, source_table
from engine.replication.wiring import wiring_of
from engine.split_methods.method import natural_order

SHOWN_ROWS, SHOWN_VALUES = 200, 20_000
_LOAD_IS_DUE = "The replication has a load to make first. Compare once it has caught up."

Checksums = dict[tuple[int, str], Checksum]  # by range and bucket


class Difference(NamedTuple):
    kind: Kind
    digest: str
    key: list[str]
    ranges: list[int]  # the source's, and the target's if that is another
    is_logged: bool


@contextmanager
def compared(
    plan: ReplicationPlan, label: str, quiet: AbstractContextManager[object], progress: Callable[[int], None]
) -> Iterator["Comparer"]:
    """Both snapshots are taken within `quiet`, in which no round may run. A change that the target then lacks is
    certain to be in the log that the source's snapshot sees. `progress` gets the rows read so far, and may raise."""
    with connect(plan.source, label) as source, connect(plan.target, label) as target:
        with quiet:
            record = Ledger(target, plan.key).read()
            table, replica = source_table(source, plan.source_table), find_table(target, plan.target_table)
            if not (record and replica and replica.oid == record.target):
                raise LoadError(_LOAD_IS_DUE)
            _begin(source, table)
            _begin(target, replica)
        shape, wiring = shape_of(source, table).kept_as(record.shape), wiring_of(source, plan, table)
        check_fit(replica, shape)
        is_rebuilt = wiring.hides_changes_since(record.wiring) or wiring.partitions_since(record.wiring)
        if not record.stands_for(plan) or is_rebuilt or log.WHOLE_TABLE in log.backlogs(source, plan):
            raise LoadError(_LOAD_IS_DUE)
        placing = Placing(source, plan, shape, table, replica)
        yield Comparer(plan, shape, *_sides(source, target, shape, replica), placing, progress)
        for session in source, target:
            session.execute("commit")


class Comparer:
    def __init__(
        self,
        plan: ReplicationPlan,
        shape: Shape,
        source: Side,
        target: Side,
        placing: Placing,
        progress: Callable[[int], None],
    ) -> None:
        self.plan, self._shape, self._source, self._target = plan, shape, source, target
        self._placing, self._progress, self._rows_read = placing, progress, 0
        self._in_source = range_if(plan.admitted, log.range_of(plan))
        self._source_sums = self._added(source.checksums(self._in_source), lambda rows: [it for it, _ in rows])
        self._target_sums = self._added(target.checksums(placing.in_target, placing.asked), placing.ranges)

    def findings(self) -> Findings:
        counts, by_range = Counter[Kind](), Counter[int]()
        shown: list[Difference] = []
        logged, most = 0, min(SHOWN_ROWS, SHOWN_VALUES // len(self._shape.columns))
        for package in self.differences():
            real = [each for each in package if not each.is_logged]
            logged += len(package) - len(real)
            counts.update(each.kind for each in real)
            by_range.update(number for each in real for number in each.ranges)
            shown += real[: most - len(shown)]
        ranges = [
            RangeFindings(name, _of(number, self._source_sums), _of(number, self._target_sums), by_range[number])
            for number, name in enumerate(self.plan.ranges, 1)
        ]
        return Findings(ranges, dict(counts), logged, self._shape.names, self._with_values(shown))

    def differences(self) -> Iterator[list[Difference]]:
        """In packages."""
        unequal = self._source_sums.items() ^ self._target_sums.items()
        if not (buckets := sorted({bucket for (_, bucket), _ in unequal})):
            return
        streams = (
            self._source.digests(buckets, self._in_source),
            # Every row, so that one whose filtered column was changed in the target is not taken for missing.
            self._target.digests(buckets, self._placing.in_target, self._placing.asked, every_row=True),
            self._log().key_digests(buckets),
        )
        with ExitStack() as cursors:
            rows = [self._numbered(side, cursors.enter_context(closing(it))) for side, it in enumerate(streams)]
            unmatched = _unmatched(heapq.merge(*rows, key=itemgetter(0)))
            while package := list(islice(unmatched, PACKAGE_ROWS)):
                yield list(self._placed(package))

    def _added(self, packages: Iterable[list[Any]], ranges: Callable[[list[Any]], list[int | None]]) -> Checksums:
        sums: Checksums = defaultdict(Checksum)
        for package in packages:
            for number, (*_, bucket, rows, total) in zip(ranges([it[:2] for it in package]), package, strict=True):
                self._rows_read += rows
                if number:
                    sums[number, bucket] += Checksum(rows, int(total))
            self._progress(self._rows_read)
        return sums

    def _numbered(self, side: int, packages: Iterable[list[Any]]) -> Iterator[tuple[str, int, Any]]:
        for package in packages:
            self._progress(self._rows_read)
            yield from ((row[0], side, row) for row in package)

    def _placed(self, package: list[tuple[Any, Any, bool]]) -> Iterator[Difference]:
        numbers = iter(self._placing.ranges([held[2:4] for _, held, _ in package if held]))
        for wanted, held, is_logged in package:
            ranges = [it for it in dict.fromkeys((wanted and wanted[2], held and next(numbers))) if it]
            if ranges:
                kind: Kind = "changed" if wanted and held else "missing" if wanted else "extra"
                digest, *_, key = wanted or held
                yield Difference(kind, digest, key, ranges, is_logged)

    def _log(self) -> Side:
        """Its keys, under the names that they have in the source."""
        named = zip(log.key_columns(self._shape), self._shape.key, strict=True)
        entries = compose(
            "(select {} from {}) entries",
            sql.SQL(", ").join(compose("{} as {}", sql.Identifier(name), it.identifier) for name, it in named),
            log.log_of(self._source.session, self.plan),
        )
        return replace(self._source, relation=entries)

    def _with_values(self, differences: list[Difference]) -> list[ShownRow]:
        wanted = self._source.rows([each.key for each in differences if each.kind != "extra"])
        held = self._target.rows([each.key for each in differences if each.kind != "missing"])
        shown = []
        for each in sorted(differences, key=lambda it: (it.ranges[0], [natural_order(value) for value in it.key])):
            (source, source_digests), (target, target_digests) = (
                it.get(each.digest, ([], [])) for it in (wanted, held)
            )
            pairs = enumerate(zip(source_digests, target_digests, strict=False))
            shown.append(ShownRow(each.kind, each.ranges[0], source, target, [at for at, (a, b) in pairs if a != b]))
        return shown


def _unmatched(merged: Iterable[tuple[str, int, Any]]) -> Iterator[tuple[Any, Any, bool]]:
    """For each key that the two do not hold alike: the source's row, the target's, and whether the log has it."""
    for _, group in groupby(merged, itemgetter(0)):
        found: list[Any] = [None, None, None]
        for _, side, row in group:
            found[side] = row
        wanted, held, entry = found
        if (wanted and wanted[1]) != (held and held[1]):
            yield wanted, held, bool(entry)


def _of(number: int, sums: Checksums) -> Checksum:
    return sum((each for (place, _), each in sums.items() if place == number), Checksum())


def _begin(session: Session, table: Table) -> None:
    """The lock keeps TRUNCATE out, which a snapshot would not survive. The SELECT takes the snapshot."""
    statements = """begin isolation level repeatable read read only; set local lock_timeout = {};
                    set local lc_monetary = 'C'; set local row_security = off; set local cursor_tuple_fraction = 1;
                    set local statement_timeout = 0; set local work_mem = '64MB';
                    lock table {} in access share mode; select"""
    session.execute(compose(statements, sql.Literal(LOCK_TIMEOUT), table.identifier))


def _sides(source: Session, target: Session, shape: Shape, replica: Table) -> tuple[Side, Side]:
    """A source's value is compared as the target would hold it, which may be in a wider type."""
    types = {name: column.portable_type for name, column in replica.columns.items()}

    def as_logged(column: Column) -> sql.Composed:
        is_spelled_alike = types[column.name].kind in ("text", "integer")
        return compose("{}", column.identifier) if is_spelled_alike else column.value

    wanted = {it.name: compose("{}::{}", it.value, sql.SQL(types[it.name].sql)) for it in shape.columns}
    held = {it.name: compose("{}::{}", it.identifier, sql.SQL(types[it.name].sql)) for it in shape.columns}
    return (
        Side(source, shape.identifier, wanted, {column.name: column.value for column in shape.key}),
        Side(target, replica.identifier, held, {column.name: as_logged(column) for column in shape.key}),
    )
