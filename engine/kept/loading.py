"""The import modes that read no source: Map and Validate, and No Import."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from uuid import UUID

from msgspec import structs
from psycopg import sql

from engine.errors import LoadError
from engine.kept import versions
from engine.kept.exporting import due_parts, import_mode, is_due
from engine.kept.files import read_alike
from engine.kept.imports import Import, described, import_of
from engine.kept.reading import KeptFileRows, KeptPoolRows, KeptRows
from engine.kept.versions import Part, among
from engine.layout import Field, lay_out
from engine.monitor import Monitor
from engine.plan import LoadPlan
from engine.pool.habits import by_habit
from engine.pool.id_column import add_file_id, lacks_file_id
from engine.postgres.catalog import Table
from engine.postgres.fence import Fence
from engine.postgres.publishing import find_target
from engine.postgres.session import compose
from engine.rows.convert import Package, Trace, loaded
from engine.splitting import Child
from engine.stream_writer import staging_stream
from engine.tally import Tally


@dataclass(frozen=True)
class KeptLoad:
    fields: tuple[Field, ...]
    child: Child  # there is no source to split
    parts: list[Part]
    notices: list[str]


def reads_kept_rows(plan: LoadPlan) -> bool:
    return bool(plan.standard and plan.standard.reads_kept_rows)


class HeldRows:
    """The rows that a load's point of view holds, checked to be fit for its import mode."""

    def __init__(self, plan: LoadPlan, fence: Fence, target: Table | None) -> None:
        self._plan, self._fence = plan, fence
        self.is_remapped = import_mode(plan) == "map_and_validate"
        self.parts = parts = versions.held_parts(fence, plan)
        if not parts:
            periods = ", ".join(period.name for period in versions.point_of_view(plan).periods)
            raise LoadError(f"{plan.name} has no kept rows for {periods}. Import them first, with Replace or Append.")
        versions.refuse_expired(fence, plan, parts if self.is_remapped else due_parts(plan, parts))
        self._imports = described(fence.session, fence.schema, {part.load for part in parts})
        latest = [*self._imports.values()][-1]
        for kept in self._imports.values() if self.is_remapped else [latest]:
            _check_sources(plan, kept)
        self.fields = lay_out(plan, dict(latest.sources), target.target_columns() if target else None)
        self.description = import_of(plan, self.fields, latest.label, latest.file)

    def remapped(self, trace: Trace) -> Iterator[tuple[Package, UUID, bool]]:
        """Each package with the load that first read its rows, and whether they have been sent."""
        plan, fence, parts = self._plan, self._fence, self.parts
        for load, origin, was_sent in _groups(fence, parts):
            first = described(fence.session, fence.schema, [origin])[origin]
            which = compose(
                "{} and origin = {} and {} = {}",
                among([part for part in parts if part.load == load]),
                sql.Literal(origin),
                versions.was_sent(parts),
                sql.Literal(was_sent),
            )
            if first.is_pooled:
                packages = self._of_pool(self._imports[load], origin, first, which, trace)
            else:
                reader_class = KeptFileRows if first.file else KeptRows
                reader = reader_class(plan.target.database, fence, self._imports[load], first, which)
                packages = loaded(plan, reader, self.fields, trace=trace)
            for package in packages:
                yield package, origin, was_sent

    def _of_pool(
        self, kept: Import, origin: UUID, first: Import, which: sql.Composable, trace: Trace
    ) -> Iterator[Package]:
        plan, fence = self._plan, self._fence
        for source, paths in read_alike(fence.session, fence.schema, origin):
            reader = KeptPoolRows(plan.target.database, fence, kept, structs.replace(first, file=source), which, paths)
            formats = None
            for package in loaded(plan, reader, self.fields, trace=trace, file_names=reader.file_names):
                formats = package.formats
                yield package
            sets, unsettled = by_habit(formats, paths) if formats else ([], [])
            if unsettled or len(sets) > 1:
                raise LoadError(
                    f"The files of {first.label} may not all write their numbers or dates alike, and their import did "
                    "not have to settle that. Import them again with the import mode Replace."
                )

    def counted(self) -> Tally:
        return _count(self._fence, self._plan, self.parts, self._imports)


def stage_kept(plan: LoadPlan, fence: Fence, monitor: Monitor) -> KeptLoad:
    target = find_target(fence.session, plan)
    held, tally = HeldRows(plan, fence, target), Tally()
    notices = []
    if target and versions.ledger_of(held.parts) and lacks_file_id(plan, target):
        notices.append(add_file_id(fence.session, plan, target))
    with staging_stream(plan, fence, held.description, target) as write:
        for package, origin, was_sent in held.remapped("all") if held.is_remapped else ():
            write(package, origin, was_sent)
            tally += package.tallies[None]
            monitor.progress(tally.read)
    child = Child(plan.name, (None,), tally if held.is_remapped else held.counted())
    return KeptLoad(held.fields, child, held.parts, notices)


def _check_sources(plan: LoadPlan, kept: Import) -> None:
    named = [name for column in plan.columns for name in column.sources] + plan.checked_columns
    for name in [*named, *versions.point_of_view(plan).source_columns]:
        if name not in dict(kept.sources):
            raise LoadError(
                f'The source column "{name}" was not read when {kept.label} was imported, so the kept rows lack it. '
                "Import them again with the import mode Replace."
            )


def _groups(fence: Fence, parts: Sequence[Part]) -> list[tuple[UUID, UUID, bool]]:
    """Rows that were read together and have shared their fate, in the order of their first import."""
    query = """select k.load, origin, {sent} from {schema}.kept_rows k join {schema}.imports o on o.load = origin
               where {held} group by 1, 2, 3, o.position order by o.position"""
    return fence.session.execute(fence.sql(query, sent=versions.was_sent(parts), held=among(parts))).fetchall()


def _count(fence: Fence, plan: LoadPlan, parts: Sequence[Part], imports: Mapping[UUID, Import]) -> Tally:
    """The rows that No Import sends, with the control totals that they must add up to."""
    tally = Tally()
    for load, kept in imports.items():
        amounts = [field.name for field in kept.fields if field.name in plan.target.amounts]
        sums = [
            compose(", coalesce(sum({}::numeric) filter (where status = 'valid'), 0)", kept.text("target", name))
            for name in amounts
        ]
        read, rejected, ignored, *totals = fence.session.row(
            fence.sql(
                """select count(*), count(*) filter (where status = 'invalid'),
                          count(*) filter (where status = 'ignored') {sums}
                   from {schema}.kept_rows k where {due}""",
                sums=sql.Composed(sums),
                due=is_due(plan, [part for part in parts if part.load == load]),
            )
        )
        tally += Tally(read, rejected, ignored, dict(zip(amounts, totals, strict=True)))
    return tally
