"""Brings a table's holdings up to date with its columns, its rows, and the integrations as they are now defined."""

from collections.abc import Mapping

from msgspec import structs
from psycopg import sql

from engine.origins import Origin, same
from engine.plan import LoadPlan
from engine.postgres.catalog import Table
from engine.postgres.combinations import combinations_in
from engine.postgres.holdings import STANDS, Holdings, as_json, of_origins
from engine.postgres.session import compose, texts
from engine.regions import Mark, region_columns


def wanted_columns(plan: LoadPlan) -> list[str]:
    """Neighbours' too, so that the holdings are by their columns before they first need them."""
    names = [*plan.target.marks.values(), *region_columns(plan.target.region)]
    for neighbour in plan.neighbours:
        names += [*neighbour.marks.values(), *neighbour.region_columns]
    return list(dict.fromkeys(names))


def bring_up_to_date(holdings: Holdings, plan: LoadPlan, own: Origin, types: Mapping[str, str], is_empty: bool) -> None:
    """`types` has every column of the table, which may be yet to be created."""
    kept = [] if is_empty else holdings.columns
    marks: dict[Mark, str] = {} if is_empty else dict(holdings.marks)
    for neighbour in plan.neighbours:
        marks |= neighbour.marks
    if holdings.origins:
        _follow_definitions(holdings, plan, own)
    if is_empty and holdings.origins:
        holdings.run("delete from {schema}.holdings where {standing}")
    fit(holdings, {name: types[name] for name in [*kept, *wanted_columns(plan)] if name in types})
    holdings.marks = {mark: name for mark, name in (marks | plan.target.marks).items() if name in holdings.types}
    if holdings.target and not is_empty:
        for neighbour in plan.neighbours:
            if neighbour.has_other_role:
                _presume(holdings, holdings.target, neighbour.origin)


def fit(holdings: Holdings, types: dict[str, str]) -> None:
    """Restates the holdings by these columns, as the table's rows have them."""
    is_retyped = any(types.get(name, before) != before for name, before in holdings.types.items())
    holdings.types, target = types, holdings.target
    if not (target and holdings.origins):
        return
    query = """select distinct array(select jsonb_object_keys(combination)) from {schema}.holdings
               where {standing} and not (combination ?& {columns} and combination - {columns} = '{{}}')"""
    for (recorded,) in holdings.run(query, columns=texts(holdings.columns)).fetchall():
        _restate(holdings, target, recorded)
    if is_retyped:  # a value that no row has may not be of the new type
        holdings.run(
            "delete from {schema}.holdings where {own} and not exists (select from {rows} r where {is_held})",
            own=of_origins(holdings.origins),
            rows=combinations_in(target.identifier, holdings.columns),
            is_held=sql.SQL("r.combination = holdings.combination"),
        )


def _restate(holdings: Holdings, target: Table, recorded: list[str]) -> None:
    """A holding that had all the rows of its combination, and shared them with no one, has all of the finer ones."""
    gained = [name for name in holdings.columns if name not in recorded]
    lost = [name for name in recorded if name not in holdings.columns]
    holdings.run(
        """
        with old as (
            delete from {schema}.holdings
            where {standing} and combination ?& {recorded} and combination - {recorded} = '{{}}' returning *
        ), sole as (
            select combination, count(distinct (o.origin #> '{{integration, name}}', o.origin -> 'location')) = 1 as yes
            from old join {schema}.origins o on o.id = old.origin group by combination
        )
        insert into {schema}.holdings (origin, combination, is_whole, is_inferred, changes)
        select distinct on (1, 2) origin, r.combination, is_whole and sole.yes and {lost} = '{{}}',
               is_inferred or {gained} <> '{{}}', changes
        from old join sole using (combination) join {rows} r on r.combination - {gained} = old.combination - {lost}
        order by 1, 2, 4, 3 desc
        """,
        recorded=texts(recorded),
        gained=texts(gained),
        lost=texts(lost),
        rows=combinations_in(target.identifier, holdings.columns),
    )


def _follow_definitions(holdings: Holdings, plan: LoadPlan, own: Origin) -> None:
    """Gives each origin its integration's present name and identity, and its location if it was loaded without one."""
    defined = [own, *(neighbour.origin for neighbour in plan.neighbours)]
    by_identity = {each.integration.identity: each for each in defined}
    by_name = {each.integration.name: each for each in defined}
    for id_, origin in holdings.origins.items():
        present = by_identity.get(origin.integration.identity) or by_name.get(origin.integration.name)
        if not present:
            continue
        followed = structs.replace(origin, integration=present.integration)
        if present.location and (not origin.location or same(origin.location, present.location)):
            followed = structs.replace(followed, location=present.location)
        if followed != origin:
            holdings.origins[id_] = followed
            update = "update {schema}.origins set origin = {origin} where id = {id}"
            holdings.session.execute(holdings.sql(update, origin=as_json(followed), id=sql.Literal(id_)))


def _presume(holdings: Holdings, target: Table, stranger: Origin) -> None:
    """Another role's records cannot be read, so any row that is not known to be from here may be one of theirs."""
    id_ = holdings.id_of(stranger)
    # Without columns there is one combination, which says nothing about whose the rows are.
    known = compose("{} and {}", of_origins([id_]), STANDS) if not holdings.columns else holdings.sql("{standing}")
    holdings.run(
        """insert into {schema}.holdings (origin, combination, is_whole, is_inferred, changes)
           select {id}, combination, false, true, array[gen_random_uuid()]
           from ({rows} except select combination from {schema}.holdings where {known}) unknown""",
        id=sql.Literal(id_),
        rows=combinations_in(target.identifier, holdings.columns),
        known=known,
    )
