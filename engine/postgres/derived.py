"""Sources that are no table: an administrator's query, and the rows that unpivoting makes."""

from collections.abc import Sequence

import psycopg
from psycopg import errors, pq, sql

from engine.errors import LoadError
from engine.postgres.catalog import Table, TableColumn, table_column
from engine.postgres.session import Session, compose, each
from engine.sources import Unpivot

_COLUMNS = """
    select format_type(t.oid, modifier), t.oid < 10000 and typname !~ '^_?reg',
           not exists (select from pg_collation where not collisdeterministic), typtype = 'e' or typname = 'uuid'
    from unnest(%s::oid[], %s::integer[]) with ordinality result (type, modifier, number)
    join pg_type t on t.oid = type order by number
"""
_LOCKED = """
    select distinct nspname, relname from pg_locks join pg_class c on c.oid = relation
    join pg_namespace n on n.oid = relnamespace
    where pid = pg_backend_pid() and relkind in ('r', 'p', 'v') and nspname not in ('pg_catalog', 'information_schema')
      and has_schema_privilege(n.oid, 'usage') and has_table_privilege(c.oid, 'select')
    order by 1, 2
"""


def query_relation(session: Session, query: str) -> sql.Composed:
    """The query as a subquery, in which PostgreSQL allows nothing that writes."""
    text = query.rstrip("; \t\r\n")
    # Parsed by itself, it must be one whole statement. So it cannot close the bracket and go on with another.
    try:
        _described(session, text)
    except errors.SyntaxError as error:
        if error.diag.source_function == "exec_parse_message":
            raise LoadError("The query holds more than one statement. A source is a single SELECT.") from None
        raise _query_fault(session, text, error) from None
    except (psycopg.ProgrammingError, psycopg.DataError) as error:
        raise _query_fault(session, text, error) from None
    relation = compose("({}\n) as query", sql.SQL(text))
    try:
        _described(session, compose("select from {}", relation).as_string(session))
    except (errors.SyntaxError, errors.FeatureNotSupported):
        raise LoadError("The query must be a SELECT that only reads, and nothing may follow its semicolon.") from None
    return relation


def tables_read(session: Session) -> list[sql.Identifier]:
    """Those that this transaction has touched so far."""
    return [sql.Identifier(*names) for names in session.execute(_LOCKED)]


def unpivoted(relation: sql.Composable, table: Table, unpivot: Unpivot, label: str) -> sql.Composed:
    if missing := [name for name in unpivot.columns if name not in table.columns]:
        raise LoadError(f'{label} has no column "{missing[0]}" to unpivot. It has: {", ".join(table.columns)}.')
    types = {table.columns[name].type for name in unpivot.columns}
    # Left to itself, PostgreSQL would turn decimals into floats to fit them beside one.
    is_alike = len(types) == 1 or all(each.is_exact_number for each in types)
    cell = "({}, wide.{})" if is_alike else "({}, wide.{}::text)"
    is_text = not is_alike or any(each.kind == "text" for each in types)
    return compose(
        """(select {kept} long.* from (select * from {relation}) wide, lateral (values {cells}) long ({name}, {value})
            where long.{value} {is_filled}) as unpivoted""",
        kept=each("wide.{0},", unpivot.kept(label, table.columns), " "),
        relation=relation,
        cells=sql.SQL(", ").join(compose(cell, sql.Literal(name), sql.Identifier(name)) for name in unpivot.columns),
        name=sql.Identifier(unpivot.name),
        value=sql.Identifier(unpivot.value),
        is_filled=sql.SQL("<> ''" if is_text else "is not null"),
    )


def as_view(session: Session, relation: sql.Composable, name: str) -> Table:
    described = _described(session, compose("select * from {}", relation).as_string(session))
    names = [column for column, _, _ in described]
    if repeated := [column for column in names if names.count(column) > 1]:
        raise LoadError(f'The query gives two columns named "{repeated[0]}". Rename one with AS.')
    if not names:
        raise LoadError("The query gives no columns.")
    facts = session.execute(_COLUMNS, [[type_ for _, type_, _ in described], [mod for _, _, mod in described]])
    columns: dict[str, TableColumn] = {
        column: table_column(number, *fact) for number, (column, fact) in enumerate(zip(names, facts, strict=True), 1)
    }
    return Table(0, "", name, "v", is_plain=False, has_hooks=False, is_readable=True, columns=columns)


def _described(session: Session, statement: str) -> Sequence[tuple[str, int, int]]:
    """The name, type and modifier of each column, without running anything."""
    with session.blamed():
        result = session.pgconn.prepare(b"", statement.encode())
        if result.status == pq.ExecStatus.COMMAND_OK:
            result = session.pgconn.describe_prepared(b"")
        if result.status != pq.ExecStatus.COMMAND_OK:
            raise errors.error_from_result(result)
    return [((result.fname(at) or b"").decode(), result.ftype(at), result.fmod(at)) for at in range(result.nfields)]


def _query_fault(session: Session, text: str, error: psycopg.Error) -> LoadError:
    position = error.diag.statement_position
    where = f" on line {text[: int(position) - 1].count(chr(10)) + 1} of the query" if position else ""
    said = " ".join(f"{part.rstrip('.')}." for part in (error.diag.message_primary, error.diag.message_hint) if part)
    return LoadError(f'The database "{session.name}" reported{where}: {said}')
