"""What a load's kept rows mean, and their removal."""

from collections.abc import Collection, Iterable, Sequence
from typing import Literal
from uuid import UUID

import msgspec
from msgspec import Struct
from psycopg import sql

from engine.kept.files import LINE_IN_FILE, forget_files, path_of_file
from engine.kept.images import forget_images
from engine.layout import Field
from engine.plan import LoadPlan
from engine.postgres.catalog import has_table
from engine.postgres.fence import Fence
from engine.postgres.session import Session, compose
from engine.sources import FileSource
from engine.transform import columns_read
from engine.types import ColumnType

Side = Literal["source", "input", "target", "rule"]  # the arrays of a kept row


class Import(Struct, frozen=True):
    label: str  # names the source in messages
    file: FileSource | None  # with the formats that were found; None for a database
    sources: tuple[tuple[str, ColumnType | None], ...]
    fields: tuple[Field, ...]
    is_pooled: bool = False  # then each row has a file of its own, with its own formats
    is_listed: bool = False  # no ledger says when those files can be forgotten

    @property
    def mapped(self) -> list[str]:
        return [field.name for field in self.fields if field.is_mapped]

    def names(self, side: Side) -> list[str]:
        if side == "source":
            return [name for name, _ in self.sources]
        return [field.name for field in self.fields] if side == "target" else self.mapped

    def text(self, side: Side, name: str) -> sql.Composed:
        """A value of the kept row `k`. `target[0]` has an = for each target value that is just its source cell."""
        at = self.names(side).index(name)
        stored = compose("k.{}[{}]", sql.Identifier(side), sql.Literal(at + 1))
        if side != "target" or (source := self.fields[at].source) not in self.names("source"):
            return stored
        shared = "(case when substr(k.target[0], {}, 1) = '=' then {} else {} end)"
        return compose(shared, sql.Literal(at + 1), self.text("source", source), stored)


def import_of(plan: LoadPlan, fields: Sequence[Field], label: str, file: FileSource | None = None) -> Import:
    types = {field.source: field.source_type for field in fields}
    return Import(label, file, tuple((name, types.get(name)) for name in columns_read(plan, fields)), tuple(fields))


def describe(fence: Fence, description: Import) -> None:
    fence.session.execute(
        fence.sql(
            """insert into {schema}.imports (load, description) values ({key}, {description})
               on conflict (load) do update set description = excluded.description, position = default,
                                                is_expired = false""",
            description=sql.Literal(msgspec.json.encode(description).decode()),
        )
    )


def described(session: Session, schema: str, loads: Collection[UUID]) -> dict[UUID, Import]:
    """Oldest first."""
    query = "select load, description from {}.imports where load = any({}::uuid[]) order by position"
    found = session.execute(compose(query, sql.Identifier(schema), sql.Literal(list(loads))))
    return {load: msgspec.convert(description, Import) for load, description in found}


def expired(session: Session, schema: str, loads: Collection[UUID]) -> set[UUID]:
    if not loads:
        return set()
    query = "select load from {}.imports where is_expired and load = any({}::uuid[])"
    return {load for (load,) in session.execute(compose(query, sql.Identifier(schema), sql.Literal(list(loads))))}


def has_kept_rows(session: Session, schema: str) -> bool:
    """The tables come with a database's first load."""
    return has_table(session, schema, "kept_rows")


def discard(fence: Fence) -> None:
    """For a load that has not published."""
    fence.session.execute(
        fence.sql("delete from {schema}.kept_rows where load = {key}; delete from {schema}.imports where load = {key}")
    )


def discard_if_empty(fence: Fence) -> None:
    query = """delete from {schema}.imports
               where load = {key} and not exists (select from {schema}.kept_rows where load = {key})"""
    fence.session.execute(fence.sql(query))


def expire(fence: Fence) -> None:
    """The description stays, so that a later load can tell that rows are missing, and name where others came from."""
    fence.session.execute(
        fence.sql(
            """delete from {schema}.kept_rows where load = {key};
               update {schema}.imports set is_expired = true where load = {key}"""
        )
    )
    forget_images(fence, [fence.claim.load])
    forget_files(fence, [fence.claim.load])


def read_from(schema: str, label: sql.Composable, origins: Iterable[Import]) -> sql.Composable:
    """Names the source of the kept row `k`. `label` is that of its origin."""
    is_pooled = any(origin.is_pooled for origin in origins)
    return compose("coalesce({}, {})", path_of_file(schema), label) if is_pooled else label


def first_rejects(fence: Fence) -> tuple[str, ...]:
    """Why the load's first rows were rejected, for a message. The workbench has all of them."""
    origins = fence.sql("select distinct origin from {schema}.kept_rows where load = {key} and status = 'invalid'")
    imports = described(fence.session, fence.schema, [origin for (origin,) in fence.session.execute(origins)])
    source = read_from(fence.schema, sql.SQL("description->>'label'"), imports.values())
    query = """select {source}, description->>'file' is not null, {line}, problem
               from {schema}.kept_rows k join {schema}.imports i on i.load = k.origin
               where k.load = {key} and status = 'invalid' order by position, k.line limit 3"""
    return tuple(
        f"Rejected {label}{f', line {line}' if is_file else ''}, {problem}"
        for label, is_file, line, problem in fence.session.execute(fence.sql(query, source=source, line=LINE_IN_FILE))
    )
