"""The combinations of some columns' values that rows hold. Each is a JSON object of texts, in which NULL is a value."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import TypeAlias

from psycopg import sql

from engine.checks import Check, balanced_columns, summed_amounts
from engine.postgres.catalog import Table
from engine.postgres.folding import COMMA, Rows, key_text
from engine.postgres.regions import EVERY_ROW
from engine.postgres.session import Session, compose, each

Combination: TypeAlias = Mapping[str, str | None]


def combination_of(columns: Sequence[str]) -> sql.Composed:
    """That of the row `t`."""
    pairs = (compose("{}::text, t.{}::text", sql.Literal(name), sql.Identifier(name)) for name in columns)
    return compose("jsonb_build_object({})", COMMA.join(pairs))


def combinations_in(table: sql.Composable, columns: Sequence[str], where: sql.Composable = EVERY_ROW) -> sql.Composed:
    """A query for those that the table's rows `t` hold, each once."""
    if not columns:
        return compose("(select jsonb_build_object() as combination from {} t where {} limit 1)", table, where)
    texts = each('t.{0}::text collate "C" as {0}', columns)
    query = "(select {} as combination from (select distinct {} from {} t where {}) t)"
    return compose(query, combination_of(columns), texts, table, where)


def combination_text(columns: Sequence[str], combination: Combination) -> str:
    shown = [name for name in columns if name in combination]
    return f" ({key_text(shown, [combination[name] for name in shown])})" if shown else ""


@dataclass(frozen=True)
class Held:
    """What a load holds, from one grouped scan of its rows: the combinations, and the sums that its checks need."""

    rows: Rows
    columns: list[str]
    table: sql.Composable

    @classmethod
    def by(cls, columns: Sequence[str], rows: Rows, checks: tuple[Check, ...], target: Table | None) -> "Held":
        """Of `columns`, it has those that are loaded."""
        loaded = [name for name in columns if name in rows.names]
        grouped, amounts = list(dict.fromkeys(loaded + balanced_columns(checks))), summed_amounts(checks)
        if not grouped and not amounts:
            return cls(rows, [], compose("(select where {})", sql.Literal(rows.count > 0)))
        table = sql.Identifier("pg_temp", "splitdeck_held")
        spelled = [name for name in loaded if _has_several_spellings(name, rows, target)]
        sums = [each("sum({0})::numeric as {0}", [name]) for name in amounts]
        rows.session.execute(
            compose(
                """create temp table {0} on commit drop as select {1} from {2} group by ({3}{4}) having count(*) > 0;
                   analyze {0}""",
                table,
                COMMA.join([*map(sql.Identifier, grouped), *sums]),
                rows.table,
                each("{0}", grouped),
                each(', {0}::text collate "C"', spelled, ""),
            )
        )
        return cls(rows, loaded, table)

    @property
    def session(self) -> Session:
        return self.rows.session

    @property
    def combinations(self) -> sql.Composed:
        return combinations_in(self.table, self.columns)


def _has_several_spellings(name: str, rows: Rows, target: Table | None) -> bool:
    if target:
        return not target.columns[name].equal_means_same_text
    return any(field.name == name and field.type.kind in ("decimal", "float", "other") for field in rows.fields)
