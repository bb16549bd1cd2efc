"""Turns a target's rows from a load's after images back into its before images."""

from collections.abc import Sequence

from psycopg import sql

from engine.errors import LoadError
from engine.plan import LoadPlan
from engine.postgres.catalog import Table, sequences
from engine.postgres.deleting import sparing_dependants
from engine.postgres.folding import COMMA
from engine.postgres.regions import among_combinations, among_members, any_of, same_key, same_values, spelled_alike
from engine.postgres.session import Session, compose, each
from engine.regions import derived_columns

CHANGES = sql.Identifier("pg_temp", "splitdeck_changes")

# One line for each row that the load changed, or that has changed since. Rows that are alike are counted as copies.
_COMPARE = """
    create temp table {changes} on commit drop as
    select *, 0::bigint as {copies}, 0::bigint as {after}, 0::bigint as {now}, ctid as {place}
    from {after_images} with no data;
    insert into {changes}
    select {typed}, sum({copies}), sum({after}), sum({now}), min({place}) from (
        select {spelled}, 1, 0, 0, null::tid from {before_images} t
        union all select {spelled}, -1, 1, 0, null::tid from {after_images} t
        union all select {spelled}, 0, 0, 1, t.ctid from {target} t where {scope}
    ) t ({columns}, {copies}, {after}, {now}, {place})
    group by {columns} having sum({copies}) <> 0 or sum({after}) <> sum({now});
    analyze {changes} ({copies}, {now} {key})"""
# The planner would hash all places, which takes several times as long as visiting them in their order.
_DELETE_IN_PLACE = """
    set local enable_hashjoin = off; set local enable_mergejoin = off;
    delete from {target} t using (select {place} from {changes} where {copies} < 0 and {now} = 1 order by 1) s
    where t.ctid = s.{place};
    set local enable_hashjoin = default; set local enable_mergejoin = default"""
_DELETE_COPIES = """
    delete from {target} d using (
        select t.tableoid as relation, t.ctid as place, -s.{copies} as surplus,
               row_number() over (partition by s.ctid) as copy
        from {target} t join {changes} s on {same} where {left}
    ) found where d.tableoid = found.relation and d.ctid = found.place and found.copy <= found.surplus"""
_INSERT = """
    insert into {target} ({stored}) overriding system value
    select {values} from {changes} s, generate_series(1, s.{copies}) where s.{copies} > 0"""


class Restoring:
    """Call its steps in their order, in a transaction that has locked the target."""

    def __init__(self, session: Session, plan: LoadPlan, target: Table) -> None:
        self._session, self._plan, self._target = session, plan, target
        self._key = plan.target.key
        self._has_cleared = plan.mode == "replace" or bool(plan.clears_first)

    def compare(self, before: sql.Identifier, after: sql.Identifier) -> None:
        """The rows that the load left must be there still, and no others may have joined them in its region."""
        columns = self._target.columns
        self._session.execute(
            self._sql(
                _COMPARE,
                before_images=before,
                after_images=after,
                scope=any_of(self._target, self._scopes(before, after)),
                spelled=COMMA.join(spelled_alike("t", name, column) for name, column in columns.items()),
                typed=COMMA.join(each("{0}::", [name]) + sql.SQL(column.type.sql) for name, column in columns.items()),
                key=each(", {0}", self._key, ""),
            )
        )
        differing = self._sql("select row({columns})::text from {changes} where {after} <> {now} limit 1")
        if row := self._session.value(differing):
            raise LoadError(
                f"This load is no longer the latest in its region of {self._plan.target.table}: the row {row[:200]} "
                "has been added, changed or removed since. Undo the later load first, or load the period again."
            )

    def put_back(self) -> tuple[int, int]:
        """Returns how many of the load's rows went, and how many earlier ones came back."""
        session = self._session
        counts = "select sum(greatest(-{copies}, 0))::bigint, sum(greatest({copies}, 0))::bigint from {changes}"
        removed, restored = session.row(self._sql(counts))
        stored = [name for name, column in self._target.columns.items() if not column.generated]
        if restored and self._key and not self._has_cleared:
            self._update(stored)
        with sparing_dependants(session, self._target, "The undo"):
            self._delete()
        session.execute(self._sql(_INSERT, stored=each("{0}", stored), values=each("s.{0}", stored)))
        return removed or 0, restored or 0

    def _scopes(self, before: sql.Identifier, after: sql.Identifier) -> list[sql.Composable]:
        """Together they cover every row that is like one of the images."""
        session, plan = self._session, self._plan
        images = compose("(table {} union all table {})", before, after) if self._has_cleared or plan.pool else after
        scopes = [among_members(plan.clears_first)] if plan.clears_first else []
        if plan.mode == "replace":
            region = among_members(plan.target.region)
            if derived := derived_columns(plan.target.region):
                region = compose("{} and {}", region, among_combinations(session, derived, images))
            scopes.append(region)
        if self._key:
            session.execute(compose("analyze {} ({})", after, each("{0}", self._key)))
            scopes.append(among_combinations(session, self._key, images))
        elif plan.mode != "replace":
            same = same_values(session, self._target.columns, images)
            scopes.append(compose("exists (select from {} s where {})", images, same))
        return scopes

    def _update(self, stored: Sequence[str]) -> None:
        """The load updated these rows, and so does the undo: deleting them would reach the rows that refer to them."""
        session, is_same = self._session, same_key(self._key)
        fed = sequences(session, self._target)
        if values := [name for name in stored if name not in self._key and name not in fed]:
            update = "update {target} t set {values} from {changes} s where s.{copies} > 0 and {same_key}"
            session.execute(self._sql(update, values=each("{0} = s.{0}", values), same_key=is_same))
        done = "delete from {changes} t using {changes} s where s.{copies} * t.{copies} < 0 and {same_key}"
        session.execute(self._sql(done, same_key=is_same))

    def _delete(self) -> None:
        """A row is known by its place, unless it has copies, or a trigger may have moved it since it was compared."""
        session, left = self._session, self._sql("s.{copies} < 0")
        if not self._target.may_ignore_writes:
            session.execute(self._sql(_DELETE_IN_PLACE))
            left += self._sql(" and s.{now} > 1")
        if session.value(self._sql("select true from {changes} s where {left} limit 1", left=left)):
            same = same_values(session, self._target.columns, CHANGES)
            session.execute(self._sql(_DELETE_COPIES, same=same, left=left))

    def _sql(self, template: str, **parts: sql.Composable) -> sql.Composed:
        """`copies` is how many more of a row there were before the load than after it."""
        own = {name: sql.Identifier(f"_splitdeck_{name}") for name in ("copies", "after", "now", "place")}
        target = self._target
        return compose(
            template, target=target.identifier, columns=each("{0}", target.columns), changes=CHANGES, **own, **parts
        )
