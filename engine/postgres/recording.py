"""Writes down what a load put into its table, in the transaction that publishes it."""

from dataclasses import dataclass
from uuid import UUID

from psycopg import sql

from engine.origins import Origin
from engine.plan import LoadPlan
from engine.postgres.catalog import Table
from engine.postgres.combinations import Held, combination_of, combinations_in
from engine.postgres.holdings import STANDS, Holdings, as_json, of_origins
from engine.postgres.regions import EVERY_ROW, among_combinations, among_keys
from engine.postgres.session import Session, compose

_COUNTED = sql.Identifier("pg_temp", "splitdeck_counted")
_LOADED = sql.Identifier("pg_temp", "splitdeck_loaded")


@dataclass
class Recording:
    holdings: Holdings
    plan: LoadPlan
    origin: Origin
    held: Held
    region: sql.Composable
    was_empty: bool

    def begin(self) -> None:
        """Before the rows are written."""
        if (target := self.holdings.target) and self._has_unloaded_columns and not self.held.rows.key:
            kept = self._counts(target, compose("({}) is not true", self.region))
            self.holdings.session.execute(compose("create temp table {} on commit drop as {}", _COUNTED, kept))

    def finish(self, load: UUID, target: Table) -> None:
        holdings, plan = self.holdings, self.plan
        is_first, holdings.target = not holdings.origins, target
        if self.was_empty or (plan.mode == "replace" and plan.target.region == "all"):
            holdings.complete_since = holdings.complete_since or load
        self._describe_target()
        parts = {
            "id": sql.Literal(holdings.id_of(self.origin)),
            "load": sql.Literal(load),
            "loaded": self._loaded(target),
            "is_whole": sql.Literal(plan.mode == "replace" or holdings.complete_since is not None),
        }
        has_removed = plan.mode == "replace" and not is_first and self._remove_cleared(parts)
        holdings.run(
            """
            with missing as (
                {loaded} except select combination from {schema}.holdings
                where origin = {id} and {stands} and not is_inferred
            ), revived as (
                update {schema}.holdings h set changes = changes || {load} from missing m
                where origin = {id} and not {stands} and not is_inferred and is_whole = {is_whole}
                  and h.combination = m.combination
                returning h.combination
            )
            insert into {schema}.holdings (origin, combination, is_whole, is_inferred, changes)
            select {id}, combination, {is_whole}, false, array[{load}] from (table missing except table revived) new
            """,
            stands=compose("({})", STANDS),
            **parts,
        )
        if has_removed or self.was_empty or not self.held.rows.count:
            _drop_unused_origins(holdings)
        if is_first:
            _drop_those_of_dropped_tables(holdings)

    @property
    def _has_unloaded_columns(self) -> bool:
        return len(self.held.columns) < len(self.holdings.columns)

    def _loaded(self, target: Table) -> sql.Composable:
        """Only the table knows the value of a column that is not loaded: a default, or what the row had before."""
        if not self._has_unloaded_columns:
            return self.held.combinations
        rows = self.held.rows
        if rows.key:
            written = combinations_in(target.identifier, self.holdings.columns, among_keys(rows.key, rows.table))
        else:
            grown = compose("{} except table {}", self._counts(target, EVERY_ROW), _COUNTED)
            written = compose("select combination from ({}) grown", grown)
        rows.session.execute(compose("create temp table {} on commit drop as {}", _LOADED, written))
        return compose("(table {})", _LOADED)

    def _counts(self, target: Table, where: sql.Composable) -> sql.Composed:
        held = self.held
        alike = among_combinations(held.session, held.columns, held.table) if held.columns else EVERY_ROW
        query = "select {} as combination, count(*) from {} t where {} and {} group by 1"
        return compose(query, combination_of(self.holdings.columns), target.identifier, alike, where)

    def _remove_cleared(self, parts: dict[str, sql.Composable]) -> bool:
        """Only a Standard load can be undone, so only its removals are kept."""
        change = "update {schema}.holdings h set changes = changes || {load} where {standing} and"
        removal = self.holdings.run(
            (change if self.plan.standard else "delete from {schema}.holdings h where")
            + """ {inside} and not exists (
                select from {loaded} l
                where l.combination = h.combination and origin = {id} and is_whole and not is_inferred)""",
            inside=self.holdings.inside(self.region),
            **parts,
        )
        return removal.rowcount > 0

    def _describe_target(self) -> None:
        holdings = self.holdings
        upsert = """insert into {schema}.targets as t values ({target}, {types}, {marks}, {since})
                    on conflict (target) do update set (types, marks, complete_since) = ({types}, {marks}, {since})
                    where (t.types, t.marks, t.complete_since) is distinct from ({types}, {marks}, {since})"""
        holdings.session.execute(
            holdings.sql(
                upsert,
                types=as_json(list(holdings.types.items())),
                marks=as_json(holdings.marks),
                since=compose("{}::uuid", sql.Literal(holdings.complete_since)),
            )
        )


def take_back(session: Session, schema: str, load: UUID) -> None:
    session.execute(
        compose(
            """
            delete from {schema}.holdings where changes = array[{load}];
            update {schema}.holdings set changes = array_remove(changes, {load}) where {load} = any(changes);
            update {schema}.targets set complete_since = null where complete_since = {load};
            update {schema}.row_counts set load = null, rows = rows_before, rows_before = null where load = {load}
            """,
            schema=sql.Identifier(schema),
            load=sql.Literal(load),
        )
    )


def last_row_count(session: Session, schema: str, plan: LoadPlan) -> int | None:
    query = "select rows from {}.row_counts where {} order by identity = {} desc"
    count: int | None = session.value(compose(query, sql.Identifier(schema), _is_own(plan), sql.Literal(plan.identity)))
    return count


def save_row_count(session: Session, schema: str, plan: LoadPlan, load: UUID, rows: int) -> None:
    values = map(sql.Literal, (plan.target.table, plan.identity, plan.name, load, rows))
    session.execute(
        compose(
            """with last as (delete from {0}.row_counts where {1} returning rows)
               insert into {0}.row_counts values ({2}, (select max(rows) from last))""",
            *(sql.Identifier(schema), _is_own(plan), sql.SQL(", ").join(values)),
        )
    )


def _is_own(plan: LoadPlan) -> sql.Composed:
    others = [neighbour.origin.integration.identity for neighbour in plan.neighbours]
    condition = "target = {} and (identity = {} or (integration = {} and identity <> all({}::text[])))"
    return compose(condition, *map(sql.Literal, (plan.target.table, plan.identity, plan.name, others)))


def _drop_unused_origins(holdings: Holdings) -> None:
    query = """delete from {schema}.origins where target = {target}
               and id <> all(array(select distinct origin from {schema}.holdings where {own}))"""
    holdings.session.execute(holdings.sql(query, own=of_origins(holdings.origins)))


def _drop_those_of_dropped_tables(holdings: Holdings) -> None:
    query = """
        with dropped as (
            delete from {schema}.targets where target = any(array(
                select target from {schema}.targets where not exists (select from pg_class where oid = target)
                for update skip locked))
            returning target
        ), orphaned as (delete from {schema}.origins where target in (table dropped) returning id)
        delete from {schema}.holdings where origin = any(array(table orphaned))"""
    holdings.session.execute(holdings.sql(query))
