"""What a database says about its own tables."""

from dataclasses import dataclass

from psycopg import sql

from engine.layout import TargetColumn, check_name
from engine.postgres.session import Session
from engine.types import TEXT, ColumnType

OWN_SCHEMA_PREFIX = "splitdeck_"


@dataclass(frozen=True)
class TableColumn:
    number: int
    type: ColumnType  # a domain counts as its base type
    is_built_in: bool  # every server knows the type, and its binary form means the same there
    equal_means_same_text: bool  # false for 1.0 and 1.00, or for 'a' and 'A' under some collations
    required: bool
    generated: bool

    @property
    def portable_type(self) -> ColumnType:
        return self.type if self.is_built_in else TEXT


@dataclass(frozen=True)
class Table:
    oid: int
    schema: str
    name: str
    kind: str  # pg_class.relkind
    is_plain: bool  # its rows are just those in its own storage: no partitions, heirs or row security
    has_hooks: bool  # triggers, rules or row security may act on rows that are written
    is_readable: bool  # as a whole, rather than column by column
    columns: dict[str, TableColumn]

    @property
    def identifier(self) -> sql.Identifier:
        return sql.Identifier(self.schema, self.name)

    @property
    def is_writable(self) -> bool:
        return self.kind in "rp"

    @property
    def may_ignore_writes(self) -> bool:
        """A partition or an heir can have triggers of its own."""
        return self.has_hooks or not self.is_plain

    @property
    def sql_types(self) -> dict[str, str]:
        return {name: column.type.sql for name, column in self.columns.items()}

    def target_columns(self) -> dict[str, TargetColumn]:
        return {name: TargetColumn(each.type, each.required, each.generated) for name, each in self.columns.items()}


_TABLE = """
    select c.oid, n.nspname, c.relname, c.relkind::text,
           c.relkind = 'r' and not c.relhassubclass and not c.relrowsecurity,
           c.relhastriggers or c.relhasrules or c.relrowsecurity, has_table_privilege(c.oid, 'select')
    from pg_class c join pg_namespace n on n.oid = c.relnamespace
    where c.oid = to_regclass(%s) and c.relkind in ('r', 'p', 'v', 'm', 'f')
"""
_COLUMNS = """
    with recursive typed as (
        select attnum, attname, atttypid, atttypmod, attnotnull, attgenerated, attcollation
        from pg_attribute where attrelid = %s and attnum > 0 and not attisdropped
        union all
        select attnum, attname, typbasetype, typtypmod, attnotnull or typnotnull, attgenerated, attcollation
        from typed join pg_type t on t.oid = atttypid and typtype = 'd'
    )
    select attname, attnum, format_type(atttypid, atttypmod), t.oid < 10000 and typname !~ '^_?reg',
           coalesce(collisdeterministic, true), typtype = 'e' or typname = 'uuid', attnotnull, attgenerated <> ''
    from typed join pg_type t on t.oid = atttypid and typtype <> 'd' left join pg_collation c on c.oid = attcollation
    order by attnum
"""


def split_name(name: str) -> tuple[str | None, str]:
    schema, dot, table = name.partition(".")
    return (schema, table) if dot and schema and table else (None, name)


def find_table(session: Session, name: str) -> Table | None:
    parts = [part for part in split_name(name) if part]
    for part in parts:
        check_name(part, "table")
    found = session.execute(_TABLE, [sql.Identifier(*parts).as_string(session)], prepare=True).fetchone()
    if not found:
        return None
    columns = {column: table_column(*facts) for column, *facts in session.execute(_COLUMNS, [found[0]], prepare=True)}
    return Table(*found, columns=columns)  # type: ignore[misc]


def has_table(session: Session, schema: str, name: str) -> bool:
    """Unlike to_regclass, it needs no right on the schema, and sees what has been committed during the transaction."""
    query = """select true from pg_class join pg_namespace n on n.oid = relnamespace where relname = %(name)s
               and (nspname = %(schema)s or (%(schema)s = 'pg_temp' and n.oid = pg_my_temp_schema()))"""
    return bool(session.value(query, {"schema": schema, "name": name}))


def table_column(
    number: int,
    spelled: str,
    is_built_in: bool,
    is_deterministic: bool,
    is_label: bool,
    required: bool = False,
    generated: bool = False,
) -> TableColumn:
    type_ = ColumnType.from_sql(spelled)
    varies = type_.kind in ("float", "other") or (type_.kind == "decimal" and type_.scale is None)
    return TableColumn(number, type_, is_built_in, is_label or (is_deterministic and not varies), required, generated)


def table_names(session: Session, writable: bool) -> list[str]:
    """Spelled as a definition would: without the schema where that is not needed."""
    rows = session.execute(
        """
        select case when pg_table_is_visible(c.oid) and relname !~ '[.]' then relname::text
                    else nspname || '.' || relname end
        from pg_class c join pg_namespace n on n.oid = relnamespace
        where relkind::text = any(%s) and has_schema_privilege(n.oid, 'usage') and has_any_column_privilege(c.oid, %s)
          and nspname !~ '^pg_' and nspname <> 'information_schema' and not starts_with(nspname, %s)
        order by 1
        """,
        [list("rp" if writable else "rpvmf"), "insert" if writable else "select", OWN_SCHEMA_PREFIX],
    )
    return [name for (name,) in rows]


def unique_keys(session: Session, table: Table) -> list[tuple[str, ...]]:
    """The sets of columns that an index keeps unique, the primary key first."""
    rows = session.execute(
        """
        select (indkey::int2[])[0:indnkeyatts - 1] from pg_index
        where indrelid = %s and indisunique and indisvalid and indpred is null and indexprs is null
        order by indisprimary desc, indexrelid
        """,
        [table.oid],
    )
    names = {column.number: name for name, column in table.columns.items()}
    return [tuple(names[number] for number in numbers) for (numbers,) in rows]


def sequences(session: Session, table: Table) -> dict[str, sql.Identifier]:
    """The rising sequence behind each identity or serial column."""
    rows = session.execute(
        """
        with fed as (
            select refobjsubid as attnum, objid as sequence from pg_depend
            where refobjid = %(table)s and classid = 'pg_class'::regclass and deptype = 'i'
            union
            select adnum, refobjid from pg_attrdef a
            join pg_depend on objid = a.oid and classid = 'pg_attrdef'::regclass
            where adrelid = %(table)s
        )
        select attname, nspname, relname
        from fed join pg_sequence on seqrelid = sequence and seqincrement > 0
        join pg_attribute a on attrelid = %(table)s and a.attnum = fed.attnum
        join pg_class c on c.oid = sequence join pg_namespace n on n.oid = relnamespace
        """,
        {"table": table.oid},
        prepare=True,
    )
    return {column: sql.Identifier(schema, name) for column, schema, name in rows}
