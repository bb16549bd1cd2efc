"""Each file's share in rows that are not simply one file's, so that it can be taken out again.

The live shares of a key add up to its row, including one for what the row held before. Where they no longer do,
something else has changed the row, and there is no telling whether it still holds a file's amounts. A row without live
shares is all that file's whose id it carries.

What Merge overwrites stays as hidden shares, on a higher level each time. They come back when no live share that
overwrote them is left. In the SQL, `h` is a share, `t` a row of the target and `s` a staged one.
"""

from collections.abc import Sequence
from typing import Any

from psycopg import Cursor, sql

from engine.layout import FILE_ID
from engine.plan import LoadPlan
from engine.pool import journal
from engine.pool.ledger import Ledger, is_of
from engine.pool.plans import has_file_id, rows_of
from engine.pool.seals import Seals
from engine.postgres.catalog import Table
from engine.postgres.deleting import delete
from engine.postgres.folding import COMMA
from engine.postgres.regions import EVERY_ROW, same_key
from engine.postgres.session import compose, each, texts

_PICKED = sql.Identifier("pg_temp", "splitdeck_picked")
_UNSOUND = """
    select h.key from (
        select key, {sums_or_0} as amounts,
               bool_and(amounts ?& {amounts} and amounts - {amounts} = '{{}}') as is_alike
        from {shares} h where {live} and key in ({keys}) group by key
    ) h cross join {typed_key} left join {target} t on {same_key} and h.key = {t_key}
    group by 1 having not (count({t_first}) = 1 and bool_and(h.is_alike and h.amounts = {t_amounts}))"""
_OVERWRITTEN_BY = """
    select s."splitdeck key" from (
        select h.key as "splitdeck key", s.* from {shares} h, {typed_key}
        where {own_shares} and h.hidden is not null offset 0
    ) s join {target} t on {same_key} where {is_theirs}"""
_UNCOVERED = """
    h.turn in (
        select turn from (
            select turn, hidden, bool_or(overwrites and hidden is null) over one_key as is_covered,
                   max(hidden) filter (where overwrites) over one_key as top
            from {shares} h where {own_shares} and key in (table {picked}) window one_key as (partition by key)
        ) h where not is_covered and hidden >= coalesce(top, 0))"""
# Without the offset, the planner may pair every row with every share before it reads their keys.
_HAS_KEY = "({t_columns}) in (select s.* from ({keys}) h, {typed_key} offset 0)"
_RESTATE = """
    update {target} t set ({columns}) = (select {columns} from jsonb_populate_record(
        t.*, case when {wrote_last} then s."splitdeck others" else '{{}}' end || s."splitdeck sums"
    )) from (
        select s.*, h.others as "splitdeck others", h.sums as "splitdeck sums" from (
            select key, {sums} as sums,
                   (array_agg(others || jsonb_build_object({id_name}, nullif(file, 0)) order by turn desc))[1] as others
            from {shares} h where {live} and key in (table {picked}) group by key
        ) h, {typed_key} offset 0
    ) s where {same_key}"""


class Shares:
    """Those in one of a ledger's tables."""

    def __init__(self, ledger: Ledger, number: int, plan: LoadPlan, target: Table | None) -> None:
        self.ledger, self.plan, self.target, self.number = ledger, plan, target, number
        self.seals = Seals(ledger, number, plan, target)

    def exist(self, where: str = "true") -> bool:
        return self._has(sql.SQL(where))

    def are_held_by(self, ids: Sequence[int], where: str = "true") -> bool:
        return bool(ids) and self._has(compose("{} and {}", is_of(ids), sql.SQL(where)))

    def give_up_changed(self, ids: Sequence[int]) -> list[int]:
        """Returns those of these files whose rows something else has changed, and makes them inseparable."""
        changed = self.seals.broken(ids)
        if self.target and self.are_held_by(ids):
            keys = self._keys(is_of(ids))
            changed += self.give_up(self.unsound(keys) if self.plan.target.key else keys)
        self.ledger.make_inseparable(changed)
        return list(set(changed) & set(ids))

    def unsound(self, keys: sql.Composable) -> sql.Composed:
        """A query for those of the keys whose live shares are not their row."""
        return self.query(_UNSOUND, keys=keys)

    def give_up(self, keys: sql.Composable) -> list[int]:
        """Returns the files that had a live share in these keys."""
        query = "select array_agg(distinct file), array_agg(turn) from {shares} h where {live} and key in ({keys})"
        [(ids, turns)] = self.run(query, keys=keys)
        if ids:
            self.delete(compose("turn in (select unnest({}::bigint[]))", sql.Literal(turns)))
            self.ledger.make_inseparable(ids)
            self.seals.give_up(ids)
        return ids or []

    def rows_with(self, ids: Sequence[int]) -> sql.Composed:
        """A condition on the row `t`: one of these files has a live share in it."""
        return self.query(_HAS_KEY, keys=self._keys(is_of(ids)))

    def as_rows(self, ids: Sequence[int]) -> sql.Composed:
        """A query with the target's columns."""
        assert self.target
        query = "select s.* from {shares} h, {row} where {live} and {is_theirs} order by h.turn"
        row = self._typed("h.others || h.key || h.amounts", list(self.target.columns))
        return self.query(query, row=row, is_theirs=is_of(ids))

    def pick(self, keys: sql.Composable) -> int:
        """Makes the query's keys those of {picked}. Returns how many they are."""
        self.ledger.session.execute(self.query("drop table if exists {picked}"))
        count = self.run("create temp table {picked} (key) on commit drop as {keys}", keys=keys).rowcount
        if count:
            self.ledger.session.execute(self.query("analyze {picked}"))
        return count

    def pick_restated(self, ids: Sequence[int]) -> sql.Composed | None:
        """For `take_out`. Returns a condition on the row `t`, if some row may outlive these files."""
        if not (self.target and self.plan.target.key and self.exist()):
            return None
        keys = self._keys(is_of(ids))
        if has_file_id(self.target):
            keys += sql.SQL(" union ") + self.query(_OVERWRITTEN_BY, is_theirs=rows_of(ids))
        return self.query(_HAS_KEY, keys=self.query("table {picked}")) if self.pick(keys) else None

    def take_out(self, ids: Sequence[int], picked: sql.Composable) -> tuple[int, int]:
        """Makes the picked rows what they would be without these files. Returns how many stay, and how many go."""
        assert self.target
        query = "select distinct jsonb_object_keys(others || amounts) from {shares} h where {own_shares} and {it}"
        loaded = {name for (name,) in self.run(query, it=is_of(ids))} | self.seals.columns_of(ids)
        wrote_last: sql.Composable = EVERY_ROW
        if has_file_id(self.target):
            loaded.add(FILE_ID)
            wrote_last = self.query("t.{id} is null or {is_theirs}", is_theirs=rows_of(ids))
        names = [name for name in self.target.columns if name in loaded and name not in self.plan.target.key]
        self.delete(is_of(ids))
        self.hide(None, self.query(_UNCOVERED))
        with self.seals.following(picked):
            restated = self.run(_RESTATE, columns=each("{0}", names), wrote_last=wrote_last).rowcount if names else 0
            emptied = self.query(_HAS_KEY, keys=self.query("table {picked} except {left}", left=self._keys(EVERY_ROW)))
            return restated, delete(self.ledger.session, self.target, emptied)

    def delete(self, where: sql.Composable) -> None:
        own = self.query("{own_shares} and {where}", where=where)
        journal.save(self.ledger, "shares", own)
        self.run("delete from {shares} h where {it}", it=own)

    def hide(self, level: int | None, where: sql.Composable) -> None:
        own = self.query("{own_shares} and {where}", where=where)
        journal.save(self.ledger, "shares", own)
        self.run("update {shares} h set hidden = {level} where {it}", level=sql.Literal(level), it=own)

    def run(self, template: str, **parts: sql.Composable) -> Cursor[Any]:
        return self.ledger.run(self.query(template, **parts))

    def query(self, template: str, **parts: sql.Composable) -> sql.Composed:
        key, amounts, number = self.plan.target.key, self.plan.target.amounts, sql.Literal(self.number)
        own = compose("h.ledger = {} and h.target = {}", sql.Literal(self.ledger.key), number)
        return self.ledger.sql(
            template,
            own_shares=own,
            live=compose("{} and h.hidden is null", own),
            number=number,
            target=self.target.identifier if self.target else sql.NULL,
            picked=_PICKED,
            id=sql.Identifier(FILE_ID),
            id_name=compose("{}::text", sql.Literal(FILE_ID)),
            same_key=same_key(key),
            typed_key=self._typed("h.key", key),
            s_columns=each("s.{0}", key),
            t_columns=each("t.{0}", key),
            t_first=each("t.{0}", key[:1]),
            s_key=as_object("s.{0}", key),
            t_key=as_object("t.{0}", key),
            t_amounts=as_object("coalesce(t.{0}, 0)", amounts),
            amounts=texts(amounts),
            sums=as_object("sum((h.amounts ->> {1})::numeric)", amounts),
            sums_or_0=as_object("coalesce(sum((h.amounts ->> {1})::numeric), 0)", amounts),
            **parts,
        )

    def _has(self, where: sql.Composable) -> bool:
        query = self.query("select true from {shares} h where {own_shares} and {where} limit 1", where=where)
        return bool(self.ledger.session.value(query))

    def _keys(self, where: sql.Composable) -> sql.Composed:
        return self.query("select key from {shares} h where {live} and {where}", where=where)

    def _typed(self, value: str, names: Sequence[str]) -> sql.Composed:
        columns = self.target.columns if self.target else {}
        types = (sql.Identifier(name) + sql.SQL(f" {columns[name].type.sql}") for name in names if name in columns)
        return compose(f"jsonb_to_record({value}) s({{}})", COMMA.join(types))


def as_object(value: str, names: Sequence[str]) -> sql.Composed:
    """In `value`, {0} is the column and {1} its name. A function takes at most 100 arguments."""
    pairs = [compose(f"{{1}}::text, {value}", sql.Identifier(name), sql.Literal(name)) for name in names]
    objects = (
        compose("jsonb_build_object({})", COMMA.join(pairs[at : at + 50])) for at in range(0, len(pairs) or 1, 50)
    )
    return compose("({})", sql.SQL(" || ").join(objects))
