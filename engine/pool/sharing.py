"""Keeps shares and seals true while a load writes its rows. The SQL names things as that of the shares does."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace

from psycopg import sql

from engine.layout import FILE_ID, LINE, MEMBER
from engine.pool.plans import rows_of, skips_loaded_files
from engine.pool.seals import Seals
from engine.pool.shares import Shares, as_object
from engine.postgres.catalog import find_table
from engine.postgres.clears import rows_in
from engine.postgres.folding import COMMA, Rows, comparable
from engine.postgres.modes import is_empty
from engine.postgres.regions import EVERY_ROW
from engine.postgres.session import compose, each, texts

FILE = sql.Identifier("splitdeck file")

_COLUMNS = "insert into {shares} (ledger, target, load, file, key, amounts, others, overwrites, hidden)"
_HELD_BEFORE = f"""{_COLUMNS}
    select {{key}}, {{number}}, {{undoable}}, {{t_file}}, {{t_key}}, {{held}}, {{others}}, true, {{level}}
    from {{target}} t where {{is_met}}
        and not exists (select from {{shares}} h where {{live}} and h.key = {{t_key}})"""
_RECORD = f"""{_COLUMNS}
    select {{key}}, {{number}}, {{undoable}}, s.{{file}}, {{s_key}}, s."splitdeck amounts",
           to_jsonb(s.*) - {{not_others}}, {{overwrites}}, null
    from (
        select distinct on ({{file_and_key}}) s.*, {{file_sums}} as "splitdeck amounts"
        from {{staged}} s where {{is_wanted}}
        window one_file as (partition by {{file_and_key}}) order by {{file_and_key}}, s.{{line}} desc
    ) s order by s.{{line}}"""
_BY_KEY = """
    (select {s_columns}, min(s.{file}) as {file}, min(s.{file}) <> max(s.{file}) as {several}
     from {staged} s group by {s_columns})"""
_IS_SHARED = f"({{s_columns}}) in (select {{s_columns}} from {_BY_KEY} s where {{several}} or {{has_share}})"
_CHANGING = sql.Identifier("pg_temp", "splitdeck_changing")
_MAY_CHANGE = """
    create temp table {changing} on commit drop as select * from {staged} s where ({s_columns}) in (
        select {s_columns} from {staged} s
        where not exists (select from {target} t where {same_key} and row({old}) is not distinct from row({new}))
        union all select {s_columns} from {staged} s group by {s_columns} having count(*) > 1
        union all select s.* from {shares} h, {typed_key} where {live} offset 0
    )"""
_UNSETTLED = sql.Identifier("pg_temp", "splitdeck_unsettled")
# The shares of a sum note which rows made it, so that they need not be written again for the same ones.
_NOT_AS_SHARED = """
    create temp table {unsettled} on commit drop as
    with given as materialized (
        select * from (
            select {s_columns}, count(distinct s.{file}) as "splitdeck files", hash_array_extended(
                array_agg(hashtextextended(row({values})::text collate "C", 0) order by s.{line}), 0
            )::text as "splitdeck given"
            from {staged} s group by {s_columns}
        ) t where not exists (
            select from (
                select s.*, h.files as "splitdeck files", h.given as "splitdeck given" from (
                    select key, count(*) as files, min(others ->> 'splitdeck given') as given
                    from {shares} h where {live} group by key having count(others ->> 'splitdeck given') = count(*)
                ) h, {typed_key} offset 0
            ) s where {same_key} and s."splitdeck files" = t."splitdeck files"
                  and s."splitdeck given" = t."splitdeck given"
        )
    )
    select s.*, t."splitdeck given" from {staged} s join given t on {same_key}"""
# Most keys are one file's now as they were before, and need no record.
_CHANGING_HANDS = f"""
    select {{s_key}} from {_BY_KEY} s left join {{target}} t on {{same_key}}
    where {{several}} or case when {{t_first}} is null then {{has_hidden}} else {{t_file}} <> s.{{file}} end
    union select "splitdeck key" from (
        select h.key as "splitdeck key", s.* from {{shares}} h, {{typed_key}} where {{live}} offset 0
    ) t where exists (select from {{staged}} s where {{same_key}})"""
_HIDDEN_AGAIN = """
    hidden < {level}
    and (h.file, h.key) in (select file, key from {shares} h where {own_shares} and hidden = {level})"""
_GIVEN_AGAIN = "(h.file, h.key) in (select s.{file}, {s_key} from {staged} s where {is_picked})"
_HAS_NO_ROW = """
    h.turn in (
        select "splitdeck turn" from (
            select h.turn as "splitdeck turn", s.* from {shares} h, {typed_key} where {own_shares} and {which} offset 0
        ) s where not exists (select from {target} t where {same_key}))"""
_IS_PICKED = "({columns}) in (select s.* from {picked} h, {typed_key} offset 0)"
_OF_OTHER_LEDGERS = """
    update {ledger} l set is_separable = false
    where is_separable and not {own} and id in (select t.{id} from {target} t where {is_met})"""


class Sharing:
    def __init__(self, shares: Shares, rows: Rows, sealed: Sequence[int], staged: sql.Composable | None = None) -> None:
        """`sealed` are the load's files that have a seal. Unless `rows` carry their ids, `staged` has them as FILE."""
        self._shares, self._plan, self._rows, self._sealed = shares, shares.plan, rows, sealed
        self._has_ids = FILE_ID in rows.names
        # Rows that no pooled file gave count as there before.
        own = compose("(select *, coalesce({}, 0) as {} from {})", sql.Identifier(FILE_ID), FILE, rows.table)
        self._staged = staged or own

    @property
    def _is_met(self) -> sql.Composed:
        return self._sql("exists (select from {staged} s where {same_key})")

    def begin(self, adopted: Sequence[int] = ()) -> Rows:
        """Returns the rows to export. `adopted` files are sealed with the rows that they have."""
        shares = self._shares
        if self._sealed:
            names = [name for name in self._rows.names if name != FILE_ID]
            shares.seals.cover(self._sealed, names, shares.exist("hidden is not null"))
            shares.seals.renew(adopted)
        if self._plan.clears_first and shares.target:
            shares.seals.leave_out(rows_in(self._plan.clears_first, shares.target))
        return replace(self._rows, around_writing=self._around_writing)

    @contextmanager
    def _around_writing(self) -> Iterator[None]:
        shares, plan, is_replace = self._shares, self._plan, self._plan.mode == "replace"
        if is_afresh := self._starts_afresh():
            shares.delete(EVERY_ROW)
            shares.seals.clear(EVERY_ROW)
        elif self._rows.key and shares.exist():
            self._drop_outdated()
        if plan.mode == "merge" and self._has_ids and not is_afresh and not self._leave_out_unchanged():
            yield
            return
        written = self._is_met if self._rows.key else rows_of(self._sealed)
        if self._rows.key:
            self._record(has_rows=not is_afresh)
        if shares.target and not is_replace:
            with shares.seals.following(written):
                yield
            return
        yield
        if not is_afresh and self._rows.key and shares.exist():
            shares.delete(self._sql(_HAS_NO_ROW, which=EVERY_ROW))
        if self._sealed:
            target = shares.target or find_table(self._rows.session, plan.target.table)
            Seals(shares.ledger, shares.number, plan, target).renew(self._sealed)

    def _starts_afresh(self) -> bool:
        """Whether nothing that was recorded about the table holds any more."""
        plan, target = self._plan, self._shares.target
        if not target or (plan.mode == "replace" and plan.target.region == "all"):
            return True
        sends_all = plan.standard or not skips_loaded_files(plan)
        return bool(sends_all) and target.is_readable and is_empty(self._rows.session, target)

    def _leave_out_unchanged(self) -> int:
        """Most rows of a Merge are in the target already. Returns how many are left."""
        old, new = (COMMA.join(comparable(field, alias) for field in self._rows.fields) for alias in "ts")
        return self._narrow(_CHANGING, self._sql(_MAY_CHANGE, changing=_CHANGING, old=old, new=new))

    def _narrow(self, table: sql.Identifier, creation: sql.Composed) -> int:
        """Goes on with only some of the staged rows, and returns their number."""
        count = self._shares.ledger.run(creation).rowcount
        self._rows.session.execute(compose("analyze {} ({})", table, each("{0}", self._rows.key)))
        self._staged = table
        return count

    def _drop_outdated(self) -> None:
        shares, mode, keys = self._shares, self._plan.mode, self._sql("select {s_key} from {staged} s")
        if self._plan.clears_first:
            shares.delete(self._sql(_HAS_NO_ROW, which=EVERY_ROW))
        if mode == "replace":
            shares.delete(compose("key in ({})", keys))
        elif mode != "merge":
            self._drop_stale(keys)
        elif not self._has_ids:
            shares.give_up(keys)

    def _drop_stale(self, keys: sql.Composable) -> None:
        """Something else has changed or deleted these rows."""
        self._shares.give_up(self._shares.unsound(keys))
        if self._shares.exist("hidden is not null"):
            self._shares.delete(self._sql(_HAS_NO_ROW, which=compose("h.hidden is not null and h.key in ({})", keys)))

    def _record(self, has_rows: bool) -> None:
        """A row that is all one file's needs no share, since it has the id."""
        shares, mode = self._shares, self._plan.mode
        if mode in ("accumulate", "subtract"):
            if has_rows:
                self._hold(self._is_met, level=None)
            self._add(EVERY_ROW)
        elif self._has_ids and mode == "merge" and has_rows:
            self._overwrite()
        elif self._has_ids:
            has_share = "{s_key} in (select key from {shares} h where {live})" if shares.exist() else "false"
            self._add(self._sql(_IS_SHARED, has_share=self._sql(has_share)))

    def _overwrite(self) -> None:
        shares, key = self._shares, self._rows.key
        values = each("s.{0}", self._rows.names)
        if not self._narrow(_UNSETTLED, self._sql(_NOT_AS_SHARED, unsettled=_UNSETTLED, values=values)):
            return
        has_hidden = sql.Literal(shares.exist("hidden is not null"))
        if not shares.pick(self._sql(_CHANGING_HANDS, has_hidden=has_hidden)):
            return
        s_is_picked, t_is_picked = (self._sql(_IS_PICKED, columns=each(it, key)) for it in ("s.{0}", "t.{0}"))
        self._drop_stale(self._sql("table {picked}"))
        [(level,)] = shares.run("select coalesce(max(hidden), 0) + 1 from {shares} h where {own_shares}")
        self._hold(t_is_picked, level)
        if level > 1:
            shares.delete(self._sql(_HIDDEN_AGAIN, level=sql.Literal(level)))
        shares.delete(self._sql(_GIVEN_AGAIN, is_picked=s_is_picked))
        shares.hide(level, self._sql("hidden is null and key in (table {picked})"))
        self._add(self._sql(_IS_SHARED, has_share=sql.Literal(False)))

    def _hold(self, is_met: sql.Composable, level: int | None) -> None:
        """Gives a share to what these rows hold. Another integration's file can no longer be taken out of them."""
        rows = self._rows
        others = as_object("t.{0}", [field.name for field in rows.others])
        held = as_object("t.{0}", rows.amounts)
        self._run(_HELD_BEFORE, is_met=is_met, others=others, held=held, level=sql.Literal(level))
        if self._has_ids:
            self._run(_OF_OTHER_LEDGERS, is_met=is_met)

    def _add(self, is_wanted: sql.Composable) -> None:
        rows, mode = self._rows, self._plan.mode
        sums = {"accumulate": "coalesce({}, 0)", "subtract": "-coalesce({}, 0)"}.get(mode, "{}")
        self._run(
            _RECORD,
            is_wanted=is_wanted,
            overwrites=sql.Literal(mode in ("merge", "replace")),
            file_and_key=self._sql("s.{file}, {s_columns}"),
            file_sums=as_object(sums.format("sum(s.{0}) over one_file"), rows.amounts),
            not_others=texts([*rows.key, *rows.amounts, LINE, MEMBER, "splitdeck amounts", "splitdeck file"]),
        )

    def _run(self, template: str, **parts: sql.Composable) -> None:
        self._shares.ledger.run(self._sql(template, **parts))

    def _sql(self, template: str, **parts: sql.Composable) -> sql.Composed:
        return self._shares.query(
            template,
            staged=self._staged,
            file=FILE,
            several=sql.Identifier("splitdeck several"),
            t_file=each("coalesce(t.{0}, 0)", [FILE_ID]) if self._has_ids else sql.Literal(0),
            line=sql.Identifier(LINE),
            **parts,
        )
