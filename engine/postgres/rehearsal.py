"""Puts a load before its guard without publishing it. It works on temporary copies of the records."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field

from msgspec import structs
from psycopg import sql

from engine.checks import Finding, RowCount, balanced_columns, summed_amounts
from engine.errors import LoadError
from engine.layout import Field
from engine.plan import LoadPlan
from engine.postgres import records
from engine.postgres.catalog import Table
from engine.postgres.clears import Cleared, refuse_empty_source, rehearse_clear, rows_in
from engine.postgres.copying import copy_in
from engine.postgres.fence import own_schema
from engine.postgres.folding import COMMA, Rows
from engine.postgres.guards import Guard
from engine.postgres.holdings import Holdings
from engine.postgres.regions import EVERY_ROW
from engine.postgres.session import Session, compose, each
from engine.postgres.upkeep import wanted_columns
from engine.rows.convert import Package
from engine.split_methods.method import natural_order

MAX_LISTED = 40
_ROWS = sql.Identifier("pg_temp", "splitdeck_rehearsed")

Values = tuple[str | None, ...]


@dataclass(frozen=True)
class Combinations:
    first: Sequence[Values] = ()
    count: int = 0

    @property
    def unlisted(self) -> int:
        return self.count - len(self.first)


@dataclass
class Verdict:
    refusals: list[str] = field(default_factory=list)
    findings: list[Finding] = field(default_factory=list)
    cleared: int | None = 0  # target rows that Replace would remove; None if the region is too large to work out
    cleared_first: Cleared | None = None  # by the Clear job that commits with the load
    region: Combinations = Combinations()  # of its derived columns, that the load holds
    earlier: Combinations = Combinations()  # and those that only earlier loads had


class Rehearsal:
    """Lives in one transaction."""

    def __init__(self, session: Session, plan: LoadPlan, target: Table | None) -> None:
        self._session, self._plan, self._target = session, plan, target
        records.copy_to_temporary(session, own_schema(session), target)
        holdings = Holdings(session, "pg_temp", target)
        self.columns = {*holdings.columns, *wanted_columns(plan)}  # whose combinations the guard looks at
        may_meet_locks = plan.locks and any(origin.location for origin in holdings.origins.values())
        self._key = plan.target.key if may_meet_locks else ()
        # Those for which it needs every row.
        self.details = {*self._key, *summed_amounts(plan.checks), *balanced_columns(plan.checks)}
        self._has_every_row = True
        self._taken: list[Field] = []

    def take(self, fields: Sequence[Field], packages: Iterable[Package], has_every_row: bool) -> None:
        """Without every row, the packages must still have every combination."""
        self._has_every_row = has_every_row
        details = self.details if has_every_row else set()
        self._taken = taken = [one for one in fields if one.name in self.columns | details]
        names = [one.name for one in taken]
        typed = COMMA.join(compose("{} {}", sql.Identifier(one.name), sql.SQL(one.type.sql)) for one in taken)
        self._session.execute(compose("create temp table {} ({})", _ROWS, typed))
        for package in packages:
            if names:
                rows = package.rows.select(package.rows[name] for name in names)
                text = (rows if details else rows.unique()).write_csv(include_header=False, quote_style="non_numeric")
                copy_in(self._session, _ROWS, names, "csv", [text.encode()])

    def add(self, queries: Callable[[Sequence[Field]], Iterable[sql.Composed]]) -> int:
        """More rows, from the target database. `queries` is told which columns to select."""
        inserts = [compose("insert into {} {}", _ROWS, query) for query in queries(self._taken)]
        return sum(self._session.execute(insert).rowcount for insert in inserts)

    def verdict(self, fields: Sequence[Field], count: int, is_counted: bool) -> Verdict:
        """`is_counted` says whether `count` is exactly that of the rows to publish."""
        plan, session = self._plan, self._session
        checks = [it for it in plan.checks if is_counted and (self._has_every_row or isinstance(it, RowCount))]
        rows = Rows(session, _ROWS, count, fields, self._key if self._has_every_row else (), plan.target.amounts, None)
        verdict = Verdict()
        remains: sql.Composable = EVERY_ROW
        if plan.clears_first and self._target:
            try:
                remains = compose("({}) is not true", rows_in(plan.clears_first, self._target))
                verdict.cleared_first = rehearse_clear(session, plan, self._target)
                if is_counted:
                    refuse_empty_source(plan, verdict.cleared_first, count)
            except LoadError as refusal:
                return Verdict(refusals=[str(refusal)])
        guard = Guard("pg_temp", structs.replace(plan, checks=tuple(checks)), rows, self._target)
        verdict.findings = guard.findings
        for objection in guard.objections():
            try:
                objection()
            except LoadError as refusal:
                verdict.refusals.append(str(refusal))
        if guard.clearing and self._target:
            query = "select count(*) from {} t where {} and {}"
            verdict.cleared = session.value(compose(query, self._target.identifier, guard.region, remains))
        if guard.clearing and (derived := guard.clearing.derived):
            held, widened = (
                compose("select {} from {}", each("{0}", derived), it) for it in (_ROWS, guard.clearing.combinations)
            )
            verdict.region = self._listed(derived, compose("{} intersect {}", widened, held))
            verdict.earlier = self._listed(derived, compose("{} except {}", widened, held))
        return verdict

    def _listed(self, columns: Sequence[str], query: sql.Composed) -> Combinations:
        found = self._session.execute(
            compose(
                "select count(*) over (), {} from ({}) c order by {} limit {}",
                *(each("{0}::text", columns), query, each("c.{0}", columns), sql.Literal(MAX_LISTED)),
            )
        ).fetchall()
        listed = sorted((row[1:] for row in found), key=lambda values: [*map(natural_order, values)])
        return Combinations(listed, found[0][0] if found else 0)
