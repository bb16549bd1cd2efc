"""The import modes that read no source: Map and Validate, and No Import."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from uuid import UUID

from psycopg import sql

from engine.errors import LoadError
from engine.kept import versions
from engine.kept.exporting import ADDING_MODES, import_mode, is_due
from engine.kept.imports import Import, described, import_of
from engine.kept.reading import KeptFileRows, KeptRows
from engine.kept.versions import Part, among
from engine.layout import Field, lay_out
from engine.monitor import Monitor
from engine.plan import LoadPlan
from engine.postgres.fence import Fence
from engine.postgres.publishing import find_target
from engine.postgres.session import compose
from engine.rows.convert import loaded
from engine.splitting import Child
from engine.stream_writer import staging_stream
from engine.tally import Tally


@dataclass(frozen=True)
class KeptLoad:
    fields: tuple[Field, ...]
    child: Child  # there is no source to split
    parts: list[Part]


def reads_kept_rows(plan: LoadPlan) -> bool:
    return import_mode(plan) in ("map_and_validate", "no_import")


def stage_kept(plan: LoadPlan, fence: Fence, monitor: Monitor) -> KeptLoad:
    session, is_remapped = fence.session, import_mode(plan) == "map_and_validate"
    parts = [part for listed in versions.held(session, fence.schema, plan).values() for part in listed]
    if not parts:
        periods = ", ".join(period.name for period in versions.point_of_view(plan).periods)
        raise LoadError(f"{plan.name} has no kept rows for {periods}. Import them first, with Replace or Append.")
    is_needed = is_remapped or plan.mode not in ADDING_MODES
    versions.refuse_expired(fence, plan, [part for part in parts if is_needed or not part.is_sent])
    imports = described(session, fence.schema, {part.load for part in parts})
    latest = [*imports.values()][-1]
    for kept in imports.values() if is_remapped else [latest]:
        _check_sources(plan, kept)
    target = find_target(session, plan)
    fields = lay_out(plan, dict(latest.sources), target.target_columns() if target else None)
    description = import_of(plan, fields, latest.label, latest.file)
    tally = Tally()
    with staging_stream(plan, fence, description, target) as write:
        for load, origin, was_sent in _groups(fence, parts) if is_remapped else ():
            first = described(session, fence.schema, [origin])[origin]
            which = compose(
                "{} and origin = {} and {} = {}",
                among([part for part in parts if part.load == load]),
                sql.Literal(origin),
                versions.was_sent(parts),
                sql.Literal(was_sent),
            )
            reader = (KeptFileRows if first.file else KeptRows)(
                plan.target.database, fence, imports[load], first, which
            )
            for package in loaded(plan, reader, fields, trace="all"):
                write(package, origin, was_sent)
                tally += package.tallies[None]
                monitor.progress(tally.read)
    return KeptLoad(
        fields, Child(plan.name, (None,), tally if is_remapped else _count(fence, plan, parts, imports)), parts
    )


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
        amounts = {field.name: at for at, field in enumerate(kept.fields, 1) if field.name in plan.target.amounts}
        sums = [
            compose(", coalesce(sum(target[{}]::numeric) filter (where status = 'valid'), 0)", sql.Literal(at))
            for at in amounts.values()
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
