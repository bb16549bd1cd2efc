"""The target table, and the statements that bring staged rows into it."""

from dataclasses import dataclass

import psycopg
from psycopg import sql

from engine.postgres.catalog import Table, unique_keys
from engine.postgres.session import Session, compose, each
from engine.replication.log import WANTED
from engine.replication.shape import Column, Shape


def column_definitions(shape: Shape) -> sql.Composed:
    return sql.SQL(", ").join(compose("{} {}", column.identifier, sql.SQL(column.type)) for column in shape.columns)


@dataclass(frozen=True)
class Replica:
    """The staged rows have the shape's columns, and WANTED."""

    session: Session
    table: Table
    shape: Shape
    staged: sql.Identifier

    def delete_unwanted(self) -> int:
        return self._run("delete from {table} t using {staged} s where {same} and not s.{wanted}")

    def delete_unstaged(self) -> int:
        return self._run("delete from {table} t where not exists (select from {staged} s where {same})")

    def count_unstaged(self) -> int:
        query = "select count(*) from {table} t where not exists (select from {staged} s where {same})"
        return int(self.session.value(self._sql(query)))

    def update(self) -> int:
        """Only the rows that differ, byte for byte."""
        changing = [each for each in self._written if not (each in self.shape.key and each.has_one_spelling)]
        if not changing:
            return 0
        parts = {"names": each("{0}", [column.name for column in changing]), "new": self._values(changing)}
        parts["old"] = sql.SQL(", ").join(self._typed("t", column) for column in changing)
        differs = "{same} and row({old})::record *<> row({new})::record"
        update = f"update {{table}} t set ({{names}}) = row({{new}}) from {{staged}} s where {differs}"
        if not self._can_replace_rows():
            return self._run(update, **parts)
        try:
            with self.session.transaction():
                return self._run(update, **parts)
        except psycopg.errors.UniqueViolation:
            # Two rows have swapped a unique value, which no single UPDATE can do. They are inserted again.
            gone = f"delete from {{table}} t using {{staged}} s where {differs} returning s.ctid"
            self._run(
                f"with gone as ({gone}) update {{staged}} set {{wanted}} = true where ctid in (table gone)", **parts
            )
            return 0

    def insert(self) -> int:
        # The count finds all missing rows first. A plan made for an empty table would else rescan it as it grows.
        return self._run(
            """with missing as materialized (
                   select * from {staged} s where s.{wanted} and not exists (select from {table} t where {same})
               )
               insert into {table} ({names}) overriding system value
               select {new} from missing s where (select count(*) from missing) > 0""",
            names=each("{0}", [column.name for column in self._written]),
            new=self._values(self._written),
        )

    @property
    def _written(self) -> list[Column]:
        return [column for column in self.shape.columns if not self.table.columns[column.name].generated]

    def _can_replace_rows(self) -> bool:
        """Whether that may be needed and would lose nothing: no column of the target's own, no referring row."""
        return (
            len(self.table.columns) == len(self.shape.columns)
            and len(unique_keys(self.session, self.table)) > 1
            and not self.session.value("select true from pg_constraint where confrelid = %s", [self.table.oid])
        )

    def _values(self, columns: list[Column]) -> sql.Composed:
        return sql.SQL(", ").join(self._typed("s", column) for column in columns)

    def _typed(self, row: str, column: Column) -> sql.Composed:
        return compose("{}::{}", sql.Identifier(row, column.name), sql.SQL(self.table.columns[column.name].type.sql))

    def _run(self, template: str, **parts: sql.Composable) -> int:
        return self.session.execute(self._sql(template, **parts)).rowcount

    def _sql(self, template: str, **parts: sql.Composable) -> sql.Composed:
        same = sql.SQL(" and ").join(compose("t.{} = {}", it.identifier, self._typed("s", it)) for it in self.shape.key)
        return compose(
            template, table=self.table.identifier, staged=self.staged, wanted=sql.Identifier(WANTED), same=same, **parts
        )
