"""Which kept rows a point of view holds. Each Standard load adds a version, and an undo takes it away."""

from collections.abc import Iterable, Mapping, Sequence
from uuid import UUID

import msgspec
from msgspec import Struct, structs
from psycopg import sql

from engine.errors import LoadError
from engine.kept.files import FileKey, drop_ledger, is_from
from engine.kept.images import forget_images
from engine.kept.imports import expired, has_kept_rows
from engine.plan import LoadPlan
from engine.postgres.fence import Fence
from engine.postgres.session import Session, compose
from engine.pov import Period, PointOfView

UNDOABLE_LOADS = 2  # of each point of view; older versions and their rows are deleted


class Part(Struct, frozen=True):
    """One load's rows for one period."""

    load: UUID
    period: str  # as its rows spell it
    is_sent: bool = False
    ledger: UUID | None = None  # of the files that the period holds, if they were pooled
    without: tuple[FileKey, ...] = ()  # files whose rows a correction has replaced
    is_mixed: bool = False  # its rows come from several imports or listed files, so their lines do not order them


class PooledImport(Struct, frozen=True):
    """What a pool's files do to the rows that its periods hold."""

    has_files: bool
    corrected: dict[tuple[UUID, str], list[FileKey]]  # by the load and period of a part

    def rest_of(self, parts: Iterable[Part]) -> list[Part]:
        return [
            structs.replace(it, without=(*it.without, *self.corrected.get((it.load, it.period), ()))) for it in parts
        ]


class Version(Struct, frozen=True):
    load: UUID  # that made it
    category: str
    category_key: str
    period: str
    period_key: str
    parts: list[Part]


Holdings = dict[str, list[Part]]  # by period, oldest part first


def point_of_view(plan: LoadPlan) -> PointOfView:
    assert plan.pov
    return plan.pov


def held(session: Session, schema: str, plan: LoadPlan) -> Holdings:
    query = compose("select period, period_key, parts from {}.kept_versions where ", sql.Identifier(schema))
    versions = session.execute(
        query + _of_integration_and_category(plan) + sql.SQL(" order by position desc")
    ).fetchall()
    return {
        period.name: msgspec.convert(next((parts for *known, parts in versions if _is(period, *known)), []), list[Part])
        for period in point_of_view(plan).periods
    }


def held_parts(fence: Fence, plan: LoadPlan) -> list[Part]:
    if not has_kept_rows(fence.session, fence.schema):
        return []
    return [part for listed in held(fence.session, fence.schema, plan).values() for part in listed]


def ledger_of(parts: Iterable[Part]) -> UUID | None:
    """Those of one period."""
    return next((part.ledger for part in parts if part.ledger), None)


def latest(session: Session, schema: str, name: str, identity: str) -> list[Version]:
    """Of each of an integration's points of view, the last loaded first."""
    query = """select coalesce(jsonb_agg(to_jsonb(latest) order by position desc), '[]') from (
                   select distinct on (category_key, period_key) * from {}.kept_versions
                   where integration = {} or integration_key = {} order by category_key, period_key, position desc
               ) latest"""
    found = session.value(compose(query, sql.Identifier(schema), sql.Literal(name), sql.Literal(identity)))
    return msgspec.convert(found, list[Version])


def refuse_expired(fence: Fence, plan: LoadPlan, parts: Iterable[Part]) -> None:
    loads = {part.load: part.period for part in parts}
    if gone := expired(fence.session, fence.schema, loads):
        raise LoadError(
            f"The rows that {plan.name} kept for {loads[gone.pop()]} have passed their retention, so its totals would "
            "be incomplete. Import that period again with the import mode Replace."
        )


def among(parts: Sequence[Part]) -> sql.Composable:
    """A condition on the kept row `k`."""
    return compose("({})", sql.SQL(" or ").join([*map(_is_in, parts)] or [compose("false")]))


def _is_in(part: Part) -> sql.Composed:
    rest = compose(" and not {}", is_from(part.without)) if part.without else sql.SQL("")
    return compose("(k.load = {} and k.period = {}{})", sql.Literal(part.load), sql.Literal(part.period), rest)


def was_sent(parts: Sequence[Part]) -> sql.Composed:
    """Likewise."""
    return compose("(k.was_sent or (k.status = 'valid' and {}))", among([part for part in parts if part.is_sent]))


def record(fence: Fence, plan: LoadPlan, holdings: Mapping[str, list[Part]]) -> None:
    session, pov = fence.session, point_of_view(plan)
    own = _of_integration_and_category(plan)
    versions = session.execute(
        fence.sql(
            "select position, load, parts, period, period_key from {schema}.kept_versions where {own} order by 1 desc",
            own=own,
        )
    ).fetchall()
    for period in pov.periods:
        names = compose(
            "{}, {}, {}, {}, {}, {}",
            *map(
                sql.Literal,
                (plan.name, plan.identity, pov.category, pov.category_identity, period.name, period.identity),
            ),
        )
        earlier = [version for version in versions if _is(period, *version[3:])]
        session.execute(
            fence.sql(
                """update {schema}.kept_versions set ({columns}) = ({names}) where position = any({earlier}::bigint[]);
                   insert into {schema}.kept_versions (load, {columns}, parts) values ({key}, {names}, {parts});
                   delete from {schema}.kept_versions where position = any({oldest}::bigint[])""",
                columns=sql.SQL("integration, integration_key, category, category_key, period, period_key"),
                names=names,
                parts=sql.Literal(msgspec.json.encode(holdings[period.name]).decode()),
                earlier=sql.Literal([version[0] for version in earlier]),
                oldest=sql.Literal([version[0] for version in earlier[UNDOABLE_LOADS:]]),
            )
        )
        forget_images(fence, [version[1] for version in earlier[UNDOABLE_LOADS - 1 :]])
        _drop_unheld(fence, plan, [part for version in earlier[UNDOABLE_LOADS:] for part in version[2]])


def take_back(fence: Fence, plan: LoadPlan, load: UUID) -> None:
    """Removes the versions that a load added, provided that they are the latest."""
    later, is_withdrawal = fence.session.execute(
        fence.sql(
            """select own.period, other.load not in (select load from {schema}.imports) from {schema}.kept_versions own
               join {schema}.kept_versions other using (integration_key, category_key, period_key)
               where own.load = {load} and other.position > own.position order by 2 desc limit 1""",
            load=sql.Literal(load),
        )
    ).fetchone() or ("", False)
    if is_withdrawal:
        raise LoadError(f"A file has been withdrawn from {later} since, so this load can no longer be undone.")
    if later:
        raise LoadError(f"{plan.name} has loaded {later} again since. Undo that load first.")
    removed = fence.session.execute(
        fence.sql("delete from {schema}.kept_versions where load = {load} returning parts", load=sql.Literal(load))
    ).fetchall()
    _drop_unheld(fence, plan, [part for (parts,) in removed for part in parts])


def _drop_unheld(fence: Fence, plan: LoadPlan, stored_parts: object) -> None:
    parts = msgspec.convert(stored_parts, list[Part])
    for ledger in {part.ledger for part in parts if part.ledger}:
        naming = sql.Literal(msgspec.json.encode([{"ledger": ledger}]).decode())
        query = fence.sql("select true from {schema}.kept_versions where parts @> {naming} limit 1", naming=naming)
        if not fence.session.value(query):
            drop_ledger(fence, ledger)
    for load, period in {(part.load, part.period) for part in parts}:
        fence.session.execute(
            fence.sql(
                """delete from {schema}.kept_rows k where {rows}
                   and not exists (select from {schema}.kept_versions
                                   where integration_key = {identity} and parts @> {part})""",
                rows=among([Part(load, period)]),
                identity=sql.Literal(plan.identity),
                part=sql.Literal(msgspec.json.encode([{"load": load, "period": period}]).decode()),
            )
        )


# A renaming keeps a definition's key, and a home that is rebuilt from an export keeps its name. Either will do.
def _of_integration_and_category(plan: LoadPlan) -> sql.Composed:
    pov = point_of_view(plan)
    return compose(
        "(integration = {} or integration_key = {}) and (category = {} or category_key = {})",
        *map(sql.Literal, (plan.name, plan.identity, pov.category, pov.category_identity)),
    )


def _is(period: Period, name: str, key: str) -> bool:
    return name == period.name or key == period.identity
