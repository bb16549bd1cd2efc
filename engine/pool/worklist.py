"""A pooled load's own tables in the target, beside its staging: the bundles, and what was found in each file."""

import io
import os
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, Literal

import msgspec
import polars as pl
from msgspec import Struct
from psycopg import errors, sql
from psycopg.sql import Composed

from engine.errors import FencedError, StartOverError
from engine.pool.layouts import Layout
from engine.postgres.copying import copy_in
from engine.postgres.fence import Fence
from engine.postgres.session import compose
from engine.postgres.staging import Staging
from engine.splitting import Child

_TABLES = """
    create {unlogged} table {bundles} (number integer, first integer, paths bytea, layout text, receipt text);
    alter table {bundles} alter paths set storage external;
    create {unlogged} table {files} (
        position integer, path text collate "C", id bigint, digest text collate "C", stamp text, size bigint,
        state text, reason text, rows bigint, bundle integer,
        question text, answer text, replaces boolean default false
    )
"""
_GONE = "The list of the load's files is gone from the target database."

State = Literal["read", "rejected", "skipped", "waiting"]


@dataclass(slots=True)
class Entry:
    position: int
    path: str
    id: int
    digest: str
    stamp: str
    size: int
    state: State = "read"
    reason: str = ""
    rows: int = 0  # that are staged, or in Standard mode kept


class Receipt(Struct, frozen=True):
    """What a bundle has staged."""

    children: list[list[Child]]  # of each table
    unchanged: int  # files that need no entry
    notices: list[str]
    untaken: int  # rows


@dataclass(frozen=True)
class Bundle:
    number: int
    first: int  # position
    paths: Sequence[str]
    is_only: bool


class Worklist:
    def __init__(self, fence: Fence) -> None:
        self.fence, self.session = fence, fence.session
        self._bundles, self.files = Staging(fence, "bundles"), Staging(fence, "files").table

    def staging(self, table: int) -> Staging:
        return Staging(self.fence, str(table or ""))

    def sql(self, template: str, **parts: sql.Composable) -> sql.Composed:
        return compose(template, bundles=self._bundles.table, files=self.files, **parts)

    def create(self, layout: Layout, bundles: Sequence[Bundle]) -> None:
        self.session.execute(self.sql(_TABLES, unlogged=sql.SQL("" if self.fence.schema == "pg_temp" else "unlogged")))
        with self.session.cursor().copy(self.sql("copy {bundles} (number, first, paths, layout) from stdin")) as copy:
            for bundle in bundles:
                paths = os.fsencode("\0".join(bundle.paths))
                copy.write_row((bundle.number, bundle.first, paths, msgspec.json.encode(layout).decode()))

    def bundle(self, number: int) -> tuple[Layout, Bundle, Receipt | None]:
        query = """select layout, first, paths, receipt, (select count(*) = 1 from {bundles})
                   from {bundles} where number = {number}"""
        layout, first, paths, receipt, is_only = self._found(self.sql(query, number=sql.Literal(number)))[0]
        bundle = Bundle(number, first, os.fsdecode(paths).split("\0"), is_only)
        return msgspec.json.decode(layout, type=Layout), bundle, receipt and msgspec.json.decode(receipt, type=Receipt)

    def add(self, bundle: int, entries: Sequence[Entry]) -> None:
        if entries:
            columns = pl.DataFrame({name: [getattr(it, name) for it in entries] for name in Entry.__slots__})
            columns.with_columns(bundle=bundle).write_csv(text := io.BytesIO(), include_header=False)
            copy_in(self.session, self.files, [*columns.columns, "bundle"], "csv", [text.getvalue()])

    def sign(self, bundle: int, receipt: Receipt) -> None:
        """Call in the transaction that wrote the bundle's rows, so that they arrive together and only once."""
        query = "update {bundles} set receipt = {receipt} where number = {number} and receipt is null"
        stored = sql.Literal(msgspec.json.encode(receipt).decode())
        if not self.session.execute(self.sql(query, receipt=stored, number=sql.Literal(bundle))).rowcount:
            raise FencedError("Another attempt has staged these files.")

    def receipts(self) -> tuple[Layout, list[Receipt]]:
        found = self._found(self.sql("select layout, receipt from {bundles} order by number"))
        if not all(receipt for _, receipt in found):
            raise StartOverError(_GONE)
        receipts = [msgspec.json.decode(receipt, type=Receipt) for _, receipt in found]
        return msgspec.json.decode(found[0][0], type=Layout), receipts

    def _found(self, query: Composed) -> list[tuple[Any, ...]]:
        """A crash of the database empties unlogged tables."""
        try:
            if found := self.session.execute(query, binary=True).fetchall():
                return found
        except errors.UndefinedTable:
            pass
        raise StartOverError(_GONE)
