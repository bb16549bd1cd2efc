"""Makes one row of all those that share a key: amounts are summed, and the other columns must agree."""

from collections.abc import Callable, Sequence
from contextlib import AbstractContextManager, nullcontext
from dataclasses import dataclass, replace

from psycopg import errors, sql

from engine.errors import DataError
from engine.layout import FILE_ID, LINE, Field
from engine.postgres.session import Session, compose, each

COMMA = sql.SQL(", ")


@dataclass(frozen=True)
class Rows:
    """A table of rows that are ready to publish."""

    session: Session
    table: sql.Identifier
    count: int
    fields: Sequence[Field]
    key: tuple[str, ...]
    amounts: tuple[str, ...]
    file: str | None  # if they come from one, they carry their lines
    # For pooled files: what keeps their records, and a condition on the target's row `t` that a correction changes.
    around_writing: Callable[[], AbstractContextManager[object]] = nullcontext
    corrected: sql.Composable | None = None

    @property
    def names(self) -> list[str]:
        return [field.name for field in self.fields]

    @property
    def others(self) -> list[Field]:
        return [field for field in self.fields if field.name not in self.key + self.amounts]

    def analyse_key(self) -> None:
        """Or else the planner expects few keys, and looks each one up by itself."""
        self.session.execute(compose("analyze {} ({})", self.table, each("{0}", self.key)))

    def where(self, condition: sql.Composable) -> "Rows":
        """A copy of the rows `s` that meet it. In a hash join's order, writing them would jump about the target."""
        return _stored(self, "chosen", compose("select * from {} s where {} order by s.ctid", self.table, condition))

    def repeated_key(self) -> tuple[str, ...] | None:
        query = "select {} from {} s group by {} having count(*) > 1 limit 1"
        key = compose(query, each("s.{0}::text", self.key), self.table, each("s.{0}", self.key))
        return self.session.execute(key).fetchone()


def repeats_keys(session: Session, table: sql.Identifier, key: Sequence[str], fields: Sequence[Field]) -> bool:
    if len(key) == 1 and any(field.name == key[0] and field.type.kind == "integer" for field in fields):
        query = "select count({0}) > count(distinct {0}) from {1}"  # sorts bare numbers, which beats hashing them
    else:
        query = "select true from {1} group by {0} having count(*) > 1 limit 1"
    return bool(session.value(compose(query, each("{0}", key), table)))


def folded(rows: Rows) -> Rows:
    """In a file the later line decides the other columns. A table has no order, so there they must not differ."""
    others = [comparable(field) for field in rows.others]
    columns = [each("{0}", rows.key)]
    columns += [_typed(value, field) for value, field in zip(others, rows.others, strict=True)]
    columns += _sums(rows, "sum({0})")
    columns += [each("max({0}) as {0}", [LINE])] if rows.file else []
    groups = COMMA.join([each("{0}", rows.key), *others])
    rows = _stored(rows, "grouped", compose("select {} from {} group by {}", COMMA.join(columns), rows.table, groups))
    if not others or not (key := rows.repeated_key()):
        return rows
    if not rows.file:
        raise _disagreement(rows, key)
    if tied := _key_without_last_line(rows):
        raise _disagreement(rows, tied)
    columns = [
        each("{0}", [*rows.key, *(field.name for field in rows.others), LINE]),
        *_sums(rows, "sum({0}) over same_key"),
    ]
    latest = compose(
        "select distinct on ({key}) {} from {} window same_key as (partition by {key}) order by {key}, {} desc",
        COMMA.join(columns),
        rows.table,
        sql.Identifier(LINE),
        key=each("{0}", rows.key),
    )
    return _stored(rows, "latest", latest)


def comparable(field: Field, alias: str = "") -> sql.Composable:
    """The column in a form that has an equality, under which different spellings differ."""
    column = sql.Identifier(alias, field.name) if alias else sql.Identifier(field.name)
    return compose('({}::text collate "C")', column) if field.type.kind in ("text", "other") else column


def key_text(names: Sequence[str], values: Sequence[object]) -> str:
    return ", ".join(
        f'{name} = "{value}"' if value is not None else f"{name} = NULL"
        for name, value in zip(names, values, strict=True)
    )


def _key_without_last_line(rows: Rows) -> tuple[str, ...] | None:
    """One line can hold many rows, as in XML without line breaks, and then none of them is the later."""
    query = """select {0} from (select *, max({line}) over (partition by {key}) = {line} as {last} from {1}) s
               where {last} group by {2} having count(distinct row({others})::text) > 1 limit 1"""
    others = [it.name for it in rows.others if it.name != FILE_ID or it.sources]  # a pool has an id for each period
    names = {"key": each("{0}", rows.key), "line": sql.Identifier(LINE), "last": sql.Identifier(f"{LINE}_is_last")}
    parts = each("s.{0}::text", rows.key), rows.table, each("s.{0}", rows.key)
    return rows.session.execute(compose(query, *parts, others=each("{0}", others), **names)).fetchone()


def _typed(value: sql.Composable, field: Field) -> sql.Composed:
    return compose("({})::{} as {}", value, sql.SQL(field.type.sql), sql.Identifier(field.name))


def _sums(rows: Rows, template: str) -> list[sql.Composed]:
    return [_typed(each(template, [field.name]), field) for field in rows.fields if field.name in rows.amounts]


def _stored(rows: Rows, name: str, query: sql.Composed) -> Rows:
    table = sql.Identifier("pg_temp", f"splitdeck_{name}")
    try:
        with rows.session.transaction():
            count = rows.session.execute(compose("create temp table {} on commit drop as {}", table, query)).rowcount
    except errors.NumericValueOutOfRange:
        amounts = " or ".join(f'"{it.name}" ({it.type.sql})' for it in rows.fields if it.name in rows.amounts)
        raise DataError(
            f"Rows with the same key add up to more than {amounts} can hold. Give the column a wider type."
        ) from None
    rows = replace(rows, table=table, count=count)
    rows.analyse_key()
    return rows


def _disagreement(rows: Rows, key: tuple[str, ...]) -> DataError:
    names = [field.name for field in rows.others]
    is_key = compose("({}) = ({})", each("{0}", rows.key), COMMA.join(map(sql.Literal, key)))
    query = compose("select {} from {} where {} limit 2", each("{0}::text", names), rows.table, is_key)
    one, other = rows.session.execute(query).fetchall()
    at = next(at for at in range(len(names)) if one[at] != other[at])
    return DataError(
        f"Rows with the key {key_text(rows.key, key)} disagree: {key_text([names[at]] * 2, [one[at], other[at]])}. "
        f'Add "{names[at]}" to the key, mark it as an amount, or leave it out.'
    )
