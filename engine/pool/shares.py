"""Each file's share in rows that are sums, so that it can be taken out again for a correction or a withdrawal.

The shares of a key add up to its row, including one for what the row held before. Where they no longer do, something
else has changed the row, and there is no telling whether it still holds a file's amounts. In the SQL, `h` is a share,
`t` a row of the target and `s` a staged one.
"""

from collections.abc import Sequence
from functools import cached_property

from psycopg import sql

from engine.layout import LINE, LINES_PER_FILE, MEMBER
from engine.plan import LoadPlan
from engine.pool.ledger import Ledger
from engine.pool.plans import FILE_ID, has_file_id
from engine.pool.worklist import Worklist
from engine.postgres.catalog import Table
from engine.postgres.folding import COMMA
from engine.postgres.session import compose, each

_UNSOUND = """
    select h.key from (
        select key, {sums} as amounts, bool_and(amounts ?& {amounts} and amounts - {amounts} = '{{}}') as is_alike
        from {shares} h where {own_shares} and key in ({keys}) group by key
    ) h cross join {typed_key} left join {target} t on {same_key} and h.key = {t_key}
    group by 1 having not (count(t.tableoid) = 1 and bool_and(h.is_alike and h.amounts = {t_amounts}))"""
_GIVE_UP = """
    with gone as (delete from {shares} h where {own_shares} and key in ({keys}) returning file)
    update {ledger} l set is_separable = false where {own} and id in (table gone)"""
_HELD_BEFORE = """
    insert into {shares} (ledger, target, file, key, amounts, others)
    select {key}, {number}, {file}, {t_key}, {t_amounts}, {others} from {target} t
    where exists (select from {staged} s where {same_key})
      and not exists (select from {shares} h where {own_shares} and h.key = {t_key})"""
_RECORD = """
    insert into {shares} (ledger, target, file, key, amounts, others)
    select {key}, {number}, w.id, {s_key}, s."splitdeck amounts", to_jsonb(s.*) - {not_others} from (
        select distinct on ({file_and_key}) s.*, {file_sums} as "splitdeck amounts" from {staged} s where {is_wanted}
        window one_file as (partition by {file_and_key}) order by {file_and_key}, s.{line} desc
    ) s join {files} w on w.position = {position} order by w.position"""
_IS_SHARED = """
    ({s_columns}) in (
        select {s_columns} from {staged} s group by {s_columns}
        having min({position}) <> max({position}) or {has_share})"""
_ONLY_THEIRS = """
    ({columns}) in (
        select s.* from (select key from {shares} h where {own_shares} group by key having bool_and({is_theirs})) h,
        {typed_key} offset 0)"""
# Without the offset, the planner may pair every row with every share before it reads their keys.
_RESTATE = """
    update {target} t set ({columns}) = (select {columns} from jsonb_populate_record(t.*, s."splitdeck row")) from (
        select s.*, h.row as "splitdeck row" from (
            select key, (array_agg(others order by turn desc))[1] || {sums} as row from {shares} h
            where {own_shares} and key in ({keys}) and not {is_theirs} group by key
        ) h, {typed_key} offset 0
    ) s where {same_key}"""


class Shares:
    """Those in one of a ledger's tables."""

    def __init__(self, ledger: Ledger, number: int, plan: LoadPlan, target: Table | None) -> None:
        self._ledger, self._session, self._number = ledger, ledger.session, number
        self._plan, self._target = plan, target

    def record(self, work: Worklist, names: Sequence[str]) -> None:
        """Before the staged rows are written. A row that is all one appended file's needs none, since it has the id."""
        plan, key, staged = self._plan, self._plan.target.key, work.staging(self._number).table
        adds = plan.mode in ("accumulate", "subtract")
        overwrites = plan.mode in ("replace", "merge") or bool(plan.clears_first)
        parts = {"staged": staged, "files": work.files}
        if self._exist:
            is_reloaded = work.sql("file in (select id from {files} where state = 'read')")
            is_gone = (
                not self._target or (plan.clears_first or (plan.mode == "replace" and plan.target.region)) == "all"
            )
            self._delete(sql.Literal(True) if is_gone else is_reloaded)
            if self._target and key:
                keys = self._sql("select {s_key} from {staged} s", **parts)
                self._run(_GIVE_UP, keys=keys if overwrites else self._sql(_UNSOUND, keys=keys))
        if not key or plan.mode == "merge" or not (adds or FILE_ID in names):
            return
        if adds and self._target and not overwrites:
            others = [name for name in names if name not in key + plan.target.amounts]
            file = each("coalesce(t.{0}, 0)", [FILE_ID]) if has_file_id(self._target) else sql.Literal(0)
            self._run(_HELD_BEFORE, file=file, others=_object("t.{0}", others), **parts)
        sign = "-" if plan.mode == "subtract" else ""
        has_share = self._sql("{s_key} in (select key from {shares} h where {own_shares})" if self._exist else "false")
        self._run(
            _RECORD,
            is_wanted=sql.Literal(True) if adds else self._sql(_IS_SHARED, has_share=has_share, **parts),
            file_and_key=self._sql("{position}, {s_columns}"),
            file_sums=_object(sign + "coalesce(sum(s.{0}) over one_file, 0)", self._amounts),
            not_others=_texts([*key, *self._amounts, LINE, MEMBER, "splitdeck amounts"]),
            **parts,
        )

    def give_up_changed(self, ids: sql.Composable) -> None:
        """Makes those of these files inseparable whose rows something else has changed. `ids` is a query."""
        if self._exist and self._target:
            keys = self._keys(compose("file in ({})", ids))
            self._run(_GIVE_UP, keys=self._sql(_UNSOUND, keys=keys) if self._plan.target.key else keys)

    def are_held_by(self, ids: Sequence[int]) -> bool:
        return bool(
            ids and self._exist and self._session.execute(self._keys(_is_of(ids)) + sql.SQL(" limit 1")).rowcount
        )

    def rows_with(self, ids: Sequence[int]) -> sql.Composed:
        """A condition on the row `t`: one of these files has a share in it."""
        query = "({columns}) in (select s.* from {shares} h, {typed_key} where {own_shares} and {is_theirs} offset 0)"
        return self._sql(query, columns=each("t.{0}", self._plan.target.key), is_theirs=_is_of(ids))

    def as_rows(self, id_: int) -> sql.Composed:
        """A query with the target's columns."""
        assert self._target
        query = "select s.* from {shares} h, {row} where {own_shares} and {is_theirs} order by h.turn"
        row = self._typed("h.others || h.key || h.amounts", list(self._target.columns))
        return self._sql(query, row=row, is_theirs=_is_of([id_]))

    def take_out(self, ids: Sequence[int]) -> tuple[int, sql.Composed]:
        """Restates the rows in which others have a share too. Returns how many, and a condition for the rest."""
        assert self._target
        query = (
            "select distinct jsonb_object_keys(others || amounts) from {shares} h where {own_shares} and {is_theirs}"
        )
        keys = self._keys(_is_of(ids))
        found = self._session.execute(self._sql(query, is_theirs=_is_of(ids)))
        names = [name for (name,) in found if name in self._target.columns]
        restated = names and self._run(_RESTATE, columns=each("{0}", names), keys=keys, is_theirs=_is_of(ids))
        return restated or 0, self._sql(
            _ONLY_THEIRS, columns=each("t.{0}", self._plan.target.key), is_theirs=_is_of(ids)
        )

    def forget(self, ids: Sequence[int]) -> None:
        self._delete(_is_of(ids))

    @cached_property
    def _exist(self) -> bool:
        return bool(self._session.value(self._sql("select true from {shares} h where {own_shares} limit 1")))

    @property
    def _amounts(self) -> tuple[str, ...]:
        return self._plan.target.amounts

    def _keys(self, where: sql.Composable) -> sql.Composed:
        return self._sql("select key from {shares} h where {own_shares} and {where}", where=where)

    def _delete(self, where: sql.Composable) -> None:
        self._run("delete from {shares} h where {own_shares} and {where}", where=where)

    def _run(self, template: str, **parts: sql.Composable) -> int:
        """The planner does not know how many shares there are, and a loop over them would take the square of it."""
        statement = compose("set local enable_nestloop = off; {}; reset enable_nestloop", self._sql(template, **parts))
        (cursor := self._session.execute(statement)).nextset()
        return cursor.rowcount

    def _typed(self, value: str, names: Sequence[str]) -> sql.Composed:
        columns = self._target.columns if self._target else {}
        types = (sql.Identifier(name) + sql.SQL(f" {columns[name].type.sql}") for name in names if name in columns)
        return compose(f"jsonb_to_record({value}) s({{}})", COMMA.join(types))

    def _sql(self, template: str, **parts: sql.Composable) -> sql.Composed:
        key, number = self._plan.target.key, sql.Literal(self._number)
        return self._ledger.sql(
            template,
            own_shares=compose("h.ledger = {} and h.target = {}", sql.Literal(self._ledger.key), number),
            number=number,
            target=self._target.identifier if self._target else sql.NULL,
            same_key=each("t.{0} = s.{0}", key, " and "),
            typed_key=self._typed("h.key", key),
            s_columns=each("s.{0}", key),
            s_key=_object("s.{0}", key),
            t_key=_object("t.{0}", key),
            t_amounts=_object("coalesce(t.{0}, 0)", self._amounts),
            amounts=_texts(self._amounts),
            sums=_object("sum((h.amounts ->> {1})::numeric)", self._amounts),
            line=sql.Identifier(LINE),
            position=compose("s.{} / {}", sql.Identifier(LINE), sql.Literal(LINES_PER_FILE)),
            **parts,
        )


def _is_of(ids: Sequence[int]) -> sql.Composed:
    return compose("(h.file in (select unnest({}::bigint[])))", sql.Literal(list(ids)))


def _texts(names: Sequence[str]) -> sql.Composed:
    return compose("{}::text[]", sql.Literal(list(names)))


def _object(value: str, names: Sequence[str]) -> sql.Composed:
    """In `value`, {0} is the column and {1} its name. A function takes at most 100 arguments."""
    pairs = [compose(f"{{1}}::text, {value}", sql.Identifier(name), sql.Literal(name)) for name in names]
    objects = (
        compose("jsonb_build_object({})", COMMA.join(pairs[at : at + 50])) for at in range(0, len(pairs) or 1, 50)
    )
    return compose("({})", sql.SQL(" || ").join(objects))
