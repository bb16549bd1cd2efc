"""The columns and key of a source table, and whether it can be replicated at all."""

import re

import psycopg
from msgspec import Struct, structs
from psycopg import sql

from engine.errors import LoadError, MissingColumnError
from engine.layout import check_name
from engine.postgres.catalog import Table, find_table, table_names
from engine.postgres.predicates import where
from engine.postgres.probing import are_rising
from engine.postgres.session import Session, compose
from engine.replication.faults import CaptureError
from engine.replication.plan import ReplicationPlan
from engine.slices import And, Slice, columns_of

# A name is spelled as `table_names` spells it.
_FITNESS = """
    select case when pg_table_is_visible(c.oid) and relname !~ '[.]' then relname::text
                else nspname || '.' || relname end,
           case when relkind not in ('r', 'p') then 'is not a table, and only tables take the triggers'
                when not exists (select from pg_index where indrelid = c.oid and indisprimary)
                    then 'has no primary key, so a change could not be matched to its row. Give it one first'
                when relkind = 'r' and exists (select from pg_inherits where inhparent = c.oid)
                    then 'has tables that inherit from it, whose rows its key does not cover. Replicate each of them'
                when relpersistence <> 'p' then 'is unlogged, so a crash would empty it without firing a trigger'
                when row_security_active(c.oid) then 'has row security, which would hide rows from ' || current_user
                when not pg_has_role(relowner, 'usage') and exists (
                        select from pg_subscription_rel where srrelid = c.oid or srrelid in (
                            select relid from pg_partition_tree(c.oid) union select pg_partition_ancestors(c.oid)))
                    then 'is written by a subscription, whose changes fire only triggers that its owner has installed. '
                         || format('Connect as %%I, or replicate from the publisher', pg_get_userbyid(relowner))
                when not has_table_privilege(c.oid, 'select') or not has_table_privilege(c.oid, 'trigger')
                    then format('needs: grant select, trigger on %%I.%%I to %%I', nspname, relname, current_user)
           end
    from pg_class c join pg_namespace n on n.oid = relnamespace
    where c.oid = %(table)s or %(table)s = 0 and relkind in ('r', 'p', 'v', 'm', 'f')
"""
_DECLARED = """
    select attnum, format_type(atttypid, atttypmod), array_position((indkey::int2[])[0:indnkeyatts - 1], attnum)
    from pg_attribute left join pg_index on indrelid = attrelid and indisprimary
    where attrelid = %s and attnum > 0 and not attisdropped
"""
_MOVING_DAY = re.compile(r"\b(now|today|yesterday|tomorrow)\b", re.IGNORECASE)


class Column(Struct, frozen=True):
    name: str
    number: int
    declared: str  # its type in the source
    type: str  # the one in which it travels: a domain's base type, and text for what only the source knows
    has_one_spelling: bool  # false where 1.0 equals 1.00, or 'a' equals 'A'

    @property
    def identifier(self) -> sql.Identifier:
        return sql.Identifier(self.name)

    @property
    def is_loose_text(self) -> bool:
        """The source may take two texts for one value. The log tells them apart, as a target may."""
        return not self.has_one_spelling and self.type.startswith(("text", "character"))

    @property
    def value(self) -> sql.Composed:
        return compose("{}::{}", self.identifier, sql.SQL(self.type))


class Shape(Struct, frozen=True):
    schema: str
    table: str
    columns: tuple[Column, ...]
    key: tuple[Column, ...]

    @property
    def identifier(self) -> sql.Identifier:
        return sql.Identifier(self.schema, self.table)

    @property
    def names(self) -> list[str]:
        return [column.name for column in self.columns]

    def added_since(self, earlier: "Shape") -> list[str]:
        return [name for name in self.names if name not in earlier.names]

    def kept_as(self, earlier: "Shape") -> "Shape":
        """Without the columns that have been added. Raises if any other has changed."""
        by_number = {column.number: column for column in self.columns}
        by_name = {column.name: column for column in self.columns}
        for column in earlier.columns:
            now = by_number.get(column.number)
            if not now:
                change = "dropped and added again" if column.name in by_name else "dropped"
            elif now.name != column.name:
                change = f'renamed to "{now.name}"'
            elif (now.declared, now.type) != (column.declared, column.type):
                change = f"changed from {column.declared} to {now.declared}"
            elif now != column:
                change = "given another collation"
            else:
                continue
            raise CaptureError(f'The column "{column.name}" of the source {self.table} was {change}.', "adopt")
        if self.key != earlier.key:
            raise CaptureError(f"The source {self.table} has been given another primary key.", "adopt")
        return structs.replace(self, columns=earlier.columns)


def refusals(session: Session) -> dict[str, str]:
    """For each table that the connection can read, why it cannot be replicated; or nothing."""
    reasons: dict[str, str | None] = dict(session.execute(_FITNESS, {"table": 0}).fetchall())
    return {name: _refusal(name, reasons.get(name)) for name in table_names(session, writable=False)}


def source_table(session: Session, name: str) -> Table:
    if not (table := find_table(session, name)):
        raise LoadError(f'The connection "{session.name}" has no table "{name}". Letter case matters.')
    if refusal := _refusal(name, session.row(_FITNESS, {"table": table.oid})[1]):
        raise LoadError(refusal)
    return table


def shape_of(session: Session, table: Table) -> Shape:
    facts = {number: (declared, place) for number, declared, place in session.execute(_DECLARED, [table.oid])}
    columns = tuple(
        Column(name, each.number, facts[each.number][0], each.portable_type.sql, each.equal_means_same_text)
        for name, each in table.columns.items()
    )
    key = sorted((each for each in columns if facts[each.number][1] is not None), key=lambda it: facts[it.number][1])
    return Shape(table.schema, table.name, columns, tuple(key))


def checked_shape(session: Session, plan: ReplicationPlan) -> Shape:
    """Of a table that can be replicated, and whose columns suit the filters' values and the bounds."""
    table = source_table(session, plan.source_table)
    for name in table.columns:
        check_name(name, "column")
    for condition in dict.fromkeys((*conditions_of(plan.initial), *conditions_of(plan.following))):
        _check_values(session, table, condition, "The filter on")
    if plan.range_column:
        _check_values(session, table, And(tuple(plan.ranges.values())), "A bound of")
        sample = compose("select {} from {}", sql.Identifier(plan.range_column), table.identifier)
        if not are_rising(session, sample, plan.bounds):
            raise LoadError(
                f'The bounds {", ".join(plan.bounds)} do not rise in the order of "{plan.range_column}". '
                "List each once, from the lowest to the highest."
            )
    return shape_of(session, table)


def conditions_of(rows: Slice) -> tuple[Slice, ...]:
    return rows.parts if isinstance(rows, And) else (rows,)


def _check_values(session: Session, table: Table, condition: Slice, subject: str) -> None:
    name = columns_of(condition)[0]
    if name not in table.columns:
        raise MissingColumnError(
            f'The source {table.name} in "{session.name}" has no column "{name}". It has: {", ".join(table.columns)}.',
            name,
        )
    type_ = table.columns[name].type.sql
    values = where(condition).as_string(session).replace(sql.Identifier(name).as_string(session), "")
    if type_.startswith(("date", "time")) and (moving := _MOVING_DAY.search(values)):
        raise LoadError(
            f'{subject} "{name}" cannot be "{moving[0]}": rows would cross it without a change that could be logged. '
            "Give a fixed date."
        )
    try:
        with session.transaction():
            session.execute(compose("select from {} where {} limit 0", table.identifier, where(condition)))
    except (psycopg.DataError, psycopg.errors.UndefinedFunction, psycopg.errors.FeatureNotSupported) as error:
        raise LoadError(f'{subject} "{name}" does not suit its type, {type_}: {error.diag.message_primary}.') from None


def _refusal(name: str, reason: str | None) -> str:
    return f"The source {name} {reason}." if reason else ""
