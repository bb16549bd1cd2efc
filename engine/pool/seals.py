"""Tells whether the rows that carry a file's id are still as Splitdeck left them, without a record of each row.

A file's seal is a sum of those rows' hashes. Whatever Splitdeck does to the rows moves the seal by as much, so a change
by anyone else leaves the two apart for good. A seal without a checksum is broken: the rest of that file's story is not
known. Merged files have one, and all those of Standard mode. In the SQL, `h` is a seal and `t` a row of the target.
"""

from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import contextmanager

from psycopg import sql

from engine.layout import FILE_ID
from engine.plan import LoadPlan
from engine.pool import journal
from engine.pool.ledger import Ledger, is_of
from engine.pool.plans import has_file_id, rows_of
from engine.postgres.catalog import Table
from engine.postgres.regions import EVERY_ROW
from engine.postgres.session import compose, each, texts

_IS_WHOLE = sql.SQL("checksum is not null")
_SUMS = """
    select t.{id}, sum(hashtextextended(row({columns})::text collate "C", 0)) from {target} t
    where {theirs} and {where} group by 1"""
_SET = """
    update {seals} h set checksum = {checksum}
    from unnest({ids}::bigint[], {sums}::numeric[]) given(file, sum) where {own_seals} and h.file = given.file"""


class Seals:
    """Those of one of a ledger's tables."""

    def __init__(self, ledger: Ledger, number: int, plan: LoadPlan, target: Table | None) -> None:
        self._ledger, self._session, self._number, self._target = ledger, ledger.session, number, target
        self._shape = repr((sorted(plan.target.key), sorted(plan.target.amounts)))

    def add(self, ids: Sequence[int]) -> set[int]:
        """For those of the files that have none. Returns these."""
        query = """insert into {seals} (ledger, target, file) select {key}, {number}, unnest({ids}::bigint[])
                   on conflict do nothing returning file"""
        return {id_ for (id_,) in self._session.execute(self._sql(query, ids=sql.Literal(list(ids))))}

    def cover(self, ids: Sequence[int], names: Sequence[str], has_hidden_rows: bool) -> None:
        """Before these files load these columns. What was overwritten earlier was saved without any new one."""
        columns = texts(sorted(names))
        differing = self._sql("{files} and not (h.columns @> {it} and h.shape = {shape})", files=is_of(ids), it=columns)
        filled = self._files(compose("{} and checksum <> 0", differing))
        self.give_up(filled if has_hidden_rows else self.broken(filled))
        wider = compose("columns = array(select unnest(h.columns) union select unnest({}) order by 1)", columns)
        self._change(self._sql("{wider}, shape = {shape}", wider=wider), differing)
        self.renew(self._files(compose("{} and {}", is_of(filled), _IS_WHOLE)) if filled else [])

    @contextmanager
    def following(self, where: sql.Composable) -> Iterator[None]:
        """Goes around a change to these rows."""
        groups = self._by_columns(_IS_WHOLE)
        before = self._sums(groups, where)
        yield
        moved = self._sums(groups, where)
        moved.subtract(before)
        self._set({id_: by for id_, by in moved.items() if by}, "checksum + given.sum")

    def leave_out(self, where: sql.Composable) -> None:
        """Before these rows are cleared."""
        self._set(self._sums(self._by_columns(_IS_WHOLE), where), "checksum - given.sum")

    def renew(self, ids: Sequence[int]) -> None:
        """Takes these files' rows as they are."""
        if ids:
            sums = self._sums(self._by_columns(is_of(ids)), EVERY_ROW)
            self._set({id_: sums[id_] for id_ in ids}, "given.sum")

    def broken(self, ids: Sequence[int]) -> list[int]:
        """Those of the files that have a seal which does not hold."""
        if not ids:
            return []
        query = """select file, case when shape in ('', {shape}) then checksum end from {seals} h
                   where {own_seals} and {it}"""
        sealed = self._session.execute(self._sql(query, it=is_of(ids))).fetchall()
        sums = self._sums(self._by_columns(is_of(ids)), EVERY_ROW)
        return [id_ for id_, checksum in sealed if checksum is None or int(checksum) != sums[id_]]

    def given_up(self, ids: Sequence[int]) -> list[int]:
        return self._files(compose("{} and checksum is null", is_of(ids)))

    def columns_of(self, ids: Sequence[int]) -> set[str]:
        return {name for columns, _ in self._by_columns(is_of(ids)) for name in columns}

    def give_up(self, ids: Sequence[int]) -> None:
        if ids:
            self._change(sql.SQL("checksum = null"), is_of(ids))
            journal.spoil(self._ledger, ids)

    def clear(self, where: sql.Composable) -> None:
        """Of files that have no rows any more."""
        self._change(sql.SQL("checksum = 0"), compose("checksum is distinct from 0 and {}", where))

    def forget(self, where: sql.Composable) -> None:
        own = self._sql("{own_seals} and {where}", where=where)
        journal.save(self._ledger, "seals", own)
        self._ledger.run(self._sql("delete from {seals} h where {it}", it=own))

    def _files(self, where: sql.Composable) -> list[int]:
        query = self._sql("select file from {seals} h where {own_seals} and {where}", where=where)
        return [id_ for (id_,) in self._session.execute(query)]

    def _by_columns(self, where: sql.Composable) -> list[tuple[list[str], list[int]]]:
        query = "select columns, array_agg(file) from {seals} h where {own_seals} and {where} group by 1"
        return self._session.execute(self._sql(query, where=where)).fetchall()

    def _sums(self, groups: Sequence[tuple[list[str], list[int]]], where: sql.Composable) -> Counter[int]:
        sums: Counter[int] = Counter()
        if not (self._target and has_file_id(self._target)):
            return sums
        for columns, ids in groups:
            query = self._sql(
                _SUMS,
                id=sql.Identifier(FILE_ID),
                columns=each("t.{0}", [name for name in columns if name in self._target.columns]),
                target=self._target.identifier,
                theirs=rows_of(ids),
                where=where,
            )
            sums.update({id_: int(total) for id_, total in self._ledger.run(query)})
        return sums

    def _set(self, sums: dict[int, int], checksum: str) -> None:
        if sums:
            journal.save(self._ledger, "seals", is_of(list(sums)))
            values = {"ids": sql.Literal(list(sums)), "sums": sql.Literal([*map(str, sums.values())])}
            self._ledger.run(self._sql(_SET, checksum=sql.SQL(checksum), **values))

    def _change(self, settings: sql.Composable, where: sql.Composable) -> None:
        own = self._sql("{own_seals} and {where}", where=where)
        journal.save(self._ledger, "seals", own)
        self._ledger.run(self._sql("update {seals} h set {settings} where {it}", settings=settings, it=own))

    def _sql(self, template: str, **parts: sql.Composable) -> sql.Composed:
        number = sql.Literal(self._number)
        own = compose("h.ledger = {} and h.target = {}", sql.Literal(self._ledger.key), number)
        return self._ledger.sql(template, own_seals=own, number=number, shape=sql.Literal(self._shape), **parts)
