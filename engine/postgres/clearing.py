"""What a Replace clears, and what it may not."""

from psycopg import sql

from engine.errors import LoadError
from engine.origins import Origin
from engine.parts import owning_columns
from engine.places import Reload, Spellings
from engine.plan import LoadPlan
from engine.postgres.catalog import Table
from engine.postgres.combinations import Held, combination_text, combinations_in
from engine.postgres.folding import key_text
from engine.postgres.holdings import IS_CERTAIN, STANDS, Holdings, of_origins
from engine.postgres.locks import places_in
from engine.postgres.predicates import one_of
from engine.postgres.regions import EVERY_ROW, among_combinations, among_members
from engine.postgres.session import compose, each
from engine.regions import derived_columns

_WIDENED = sql.Identifier("pg_temp", "splitdeck_region")


class Clearing:
    def __init__(self, holdings: Holdings, plan: LoadPlan, origin: Origin, held: Held, spellings: Spellings) -> None:
        self._holdings, self._plan, self._held = holdings, plan, held
        self._own = [id_ for id_, each in holdings.origins.items() if each.integration == origin.integration]
        marks, self.derived = plan.target.marks, derived_columns(plan.target.region)
        self._reload = None
        if marks and self.derived and self._own:
            places = places_in(holdings, origin, held.combinations, marks)
            self._reload = Reload(origin, plan.pov.scenario if plan.pov else None, marks, places, spellings)
        self.combinations = self._widened()  # a table with the derived columns
        self.region = among_members(plan.target.region)
        if self.derived:
            derived = among_combinations(held.session, self.derived, self.combinations)
            self.region = compose("{} and {}", self.region, derived)

    def vanished(self) -> sql.Composable | None:
        """The part of the region that only earlier loads had, if there may be one."""
        if self.combinations is not _WIDENED:
            return None
        held = among_combinations(self._held.session, self.derived, self._held.table)
        return compose("{} and not {}", self.region, held)

    def refuse_rows_outside(self) -> None:
        region = self._plan.target.region
        fixed = [] if region == "all" else [column.name for column in region if not column.is_derived]
        query = "select {} from {} t where ({}) is not true order by 1 limit 1"
        outside = compose(query, each("t.{0}::text", fixed), self._held.table, among_members(region))
        if fixed and (found := self._held.session.execute(outside).fetchone()):
            raise LoadError(
                f"The load has rows outside its clear region ({key_text(fixed, found)}), which a rerun would not "
                "replace. Add the member to the region, or filter those rows out."
            )

    def refuse_clearing_others(self, target: Table) -> None:
        holdings = self._holdings
        others = holdings.origins.keys() - self._own
        if not others or self._plan.target.allow_clearing_others:
            return
        cleared = combinations_in(target.identifier, holdings.columns, self.region)
        if found := holdings.first_among(cleared, compose("{} and {}", of_origins(others), self._inside)):
            raise LoadError(
                f"Replace would clear rows of {self._plan.target.table} that the integration "
                f'"{found.place.origin.integration.name}" {"loaded" if found.is_certain else "may have loaded"}'
                f"{combination_text(holdings.columns, found.combination)}. Narrow the clear "
                "region, or allow clearing other integrations' rows in this integration's target."
            )

    def refuse_clearing_other_points_of_view(self, target: Table) -> None:
        """The default region must not, for want of a marked column, let one month clear another."""
        holdings, marks, reload = self._holdings, self._plan.target.marks, self._reload
        if not reload or self._plan.target.clear_region:
            return
        others = [key for key, place in self._earlier.items() if reload.is_other_point_of_view(place)]
        cleared = combinations_in(target.identifier, holdings.columns, self.region)
        where = compose("{} and {}", Holdings.at(marks, others), self._inside)
        if others and (found := holdings.first_among(cleared, where)):
            raise LoadError(
                f"Replace would clear rows that were loaded for {found.place.origin.point_of_view}"
                f"{combination_text(holdings.columns, found.combination)}, because the marked columns do not tell "
                "them from this load's. Mark the column that does, or choose the clear region's columns yourself."
            )

    @property
    def _inside(self) -> sql.Composable:
        return self._holdings.inside(self.region)

    def _is_own(self) -> sql.Composable:
        """Part of a load leaves the combinations of the other children alone."""
        if not (part := self._plan.part):
            return EVERY_ROW
        owning = [column.name for column in owning_columns(self._plan)]
        held = among_combinations(self._held.session, owning, self._held.table)
        return compose("({} or {})", held, one_of(each("t.{0}::text", owning[:1]), part.members))

    def _widened(self) -> sql.Composable:
        """The load's combinations, and those that it had earlier for the same scenario and periods."""
        holdings, marks, reload = self._holdings, self._plan.target.marks, self._reload
        self._earlier = holdings.places(marks, of_origins(self._own)) if reload else {}
        if not (covered := [key for key, place in self._earlier.items() if reload and reload.covers(place)]):
            return self._held.table
        holdings.run(
            """create temp table {region} on commit drop as
               select {columns} from {held} union select {columns} from {earlier} t where {is_own};
               analyze {region}""",
            region=_WIDENED,
            columns=each("{0}", self.derived),
            held=self._held.table,
            is_own=self._is_own(),
            earlier=holdings.typed(sql.SQL(" and ").join([STANDS, IS_CERTAIN, Holdings.at(marks, covered)])),
        )
        return _WIDENED
