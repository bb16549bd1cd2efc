"""A load's staging table, and the receipts that say which children's rows are in it."""

from collections import defaultdict
from collections.abc import Collection, Sequence
from hashlib import sha256

import msgspec
import psycopg
from msgspec import Struct
from psycopg import sql

from engine.errors import FencedError
from engine.kept.imports import Import, describe, discard
from engine.layout import BATCH, LINE, MEMBER, Field
from engine.postgres.catalog import Table, has_table
from engine.postgres.fence import Fence
from engine.postgres.predicates import one_of
from engine.postgres.session import compose, each
from engine.split_methods.method import Member
from engine.splitting import Child
from engine.tally import Tally


class Provenance(Struct, frozen=True):
    """Where the staged rows came from, so that a later plan can prove that they are still right."""

    fingerprint: str
    horizon: str


class Staging:
    def __init__(self, fence: Fence, companion: str = "") -> None:
        """A load that needs more than one table names the others."""
        self.fence, self.session = fence, fence.session
        self.name = f"load_{fence.claim.load.hex}{companion and '_'}{companion}"
        self.table = sql.Identifier(fence.schema, self.name)

    def create(self, description: Import, target: Table | None, with_lines: bool, with_members: bool) -> None:
        """Rows that pass to an existing table get its very types and collations. A new table is this one, renamed."""
        self.drop()
        discard(self.fence)
        describe(self.fence, description)
        self.create_table(description.fields, target, with_lines, with_members)

    def create_table(self, fields: Sequence[Field], target: Table | None, with_lines: bool, with_members: bool) -> None:
        bookkeeping = compose(
            "null::bigint as {}" if with_lines else "null::integer as {}", sql.Identifier(LINE if with_lines else BATCH)
        )
        if with_members:
            bookkeeping += compose(", null::text as {}", sql.Identifier(MEMBER))
        if target:
            shape = compose(
                "unlogged table {} as select {}, {} from {}",
                self.table,
                each("{0}", [f.name for f in fields]),
                bookkeeping,
                target.identifier,
            )
        else:
            columns = sql.SQL(", ").join(
                compose("null::{} as {}", sql.SQL(f.type.sql), sql.Identifier(f.name)) for f in fields
            )
            shape = compose("table {} as select {}, {}", self.table, columns, bookkeeping)
        self.session.execute(compose("create {} with no data", shape))
        if with_members and not with_lines:  # each bundle is read back by itself
            self.session.execute(compose("create index on {} ({})", self.table, sql.Identifier(BATCH)))

    def drop(self) -> None:
        self.session.execute(
            self.fence.sql(
                "drop table if exists {table}; delete from {schema}.receipts where load = {key}", table=self.table
            )
        )

    def drop_companions(self) -> None:
        query = "select tablename::text from pg_tables where schemaname = %s and starts_with(tablename, %s)"
        if found := self.session.execute(query, [self.fence.schema, f"{self.name}_"]).fetchall():
            tables = sql.SQL(", ").join(sql.Identifier(self.fence.schema, name) for (name,) in found)
            self.session.execute(compose("drop table {}", tables))

    def exists(self) -> bool:
        return has_table(self.session, self.fence.schema, self.name)

    def provenance(self) -> Provenance | None:
        stored = self.session.value(self.fence.sql("select provenance from {schema}.loads where key = {key}"))
        return msgspec.convert(stored, Provenance) if stored and self.exists() else None

    def set_provenance(self, provenance: Provenance | None) -> None:
        stored = sql.Literal(provenance and msgspec.json.encode(provenance).decode())
        self.session.execute(
            self.fence.sql("update {schema}.loads set provenance = {stored} where key = {key}", stored=stored)
        )

    def sign(self, batch: int, children: Sequence[Child]) -> None:
        """Call in the transaction that wrote the children's rows, so that they arrive together and only once."""
        self.fence.hold_unpublished()
        tallies = msgspec.json.encode({digest(child): child.tally for child in children}).decode()
        try:
            self.session.execute(
                self.fence.sql(
                    "insert into {schema}.receipts select {key}, key, {batch}, value from jsonb_each({tallies})",
                    batch=sql.Literal(batch),
                    tallies=sql.Literal(tallies),
                )
            )
        except psycopg.errors.UniqueViolation:
            raise FencedError("Another attempt has staged these children.") from None

    def signed(self, children: Sequence[Child]) -> list[Child]:
        """Those of the children that are staged or at fault, with the tallies that their receipts give."""
        receipts: dict[str, object] = dict(
            self.session.execute(
                self.fence.sql("select child, tally from {schema}.receipts where load = {key}")
            ).fetchall()
        )
        return [
            Child(child.name, child.members, msgspec.convert(receipts[known_as], Tally))
            for child in children
            if (known_as := digest(child)) in receipts
        ]

    def batches_of(self, children: Sequence[Child]) -> list[int]:
        query = "select distinct batch from {schema}.receipts where load = {key} and child = any({children}::text[])"
        found = self.session.execute(self.fence.sql(query, children=sql.Literal([*map(digest, children)])))
        return [batch for (batch,) in found]

    def keep_only(self, unchanged: Collection[Child]) -> None:
        """Drops every batch that holds another child, another number of rows, or fewer rows than were written."""
        counts = {digest(child): child.tally.read for child in unchanged}
        batches = compose("select {}, count(*) from {} group by 1", sql.Identifier(BATCH), self.table)
        present: dict[int, int] = dict(self.session.execute(batches).fetchall())
        written: defaultdict[int, int] = defaultdict(int)
        stale = set()
        receipts = self.fence.sql("select child, batch, tally from {schema}.receipts where load = {key}")
        for child, batch, stored in self.session.execute(receipts).fetchall():
            tally = msgspec.convert(stored, Tally)
            written[batch] += tally.loaded
            if tally.problem or counts.get(child) != tally.read:
                stale.add(batch)
        stale.update(batch for batch, rows in written.items() if present.get(batch, 0) != rows)
        self.session.execute(
            self.fence.sql(
                """delete from {table} where {batch} = any({stale}::integer[]);
                   delete from {schema}.kept_rows where load = {key} and batch = any({stale}::integer[]);
                   delete from {schema}.receipts where load = {key} and batch = any({stale}::integer[])""",
                table=self.table,
                batch=sql.Identifier(BATCH),
                stale=sql.Literal(list(stale)),
            )
        )

    def leave_only_traces(self, batch: int, members: Sequence[Member]) -> None:
        """Of a batch with a bad row, only the account of the members at fault stays, for the workbench to show."""
        self.session.execute(
            self.fence.sql(
                """delete from {table} where {column} = {batch};
                   delete from {schema}.kept_rows where load = {key} and batch = {batch} and ({members}) is not true""",
                table=self.table,
                column=sql.Identifier(BATCH),
                batch=sql.Literal(batch),
                members=one_of(sql.Identifier("member"), members),
            )
        )


def digest(child: Child) -> str:
    return sha256(msgspec.json.encode(child.members or child.name)).hexdigest()[:32]
