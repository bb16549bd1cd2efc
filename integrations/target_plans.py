"""Completes a load's plan with what its target needs to know at the last moment."""

from contextlib import suppress

from msgspec import structs

from connections.spec import database
from console import definitions
from console.errors import RefusedError
from console.models import Definition
from engine.origins import Named, Neighbour, Origin
from engine.plan import LoadPlan
from engine.sources import Database
from integrations.pov.calendar import Calendar
from integrations.region_spec import all_marks, entries, with_members
from integrations.spec import INTEGRATION, Integration
from integrations.target_spec import full_name


def with_region_members(plan: LoadPlan) -> LoadPlan:
    if plan.clears_first:
        plan = structs.replace(plan, clears_first=with_members(plan.clears_first))
    region = with_members(plan.target.clear_region) if plan.mode == "replace" else plan.target.clear_region
    if region == plan.target.clear_region:
        return plan
    return structs.replace(plan, target=structs.replace(plan.target, clear_region=region))


def with_surroundings(plan: LoadPlan) -> LoadPlan:
    """The other integrations of its table and, once it has its locks, the periods that its rows may be in."""
    calendar = tuple(entry.planned() for entry in Calendar.read().entries) if plan.locks else ()
    return structs.replace(plan, neighbours=_neighbours(plan), calendar=plan.calendar or calendar)


def _neighbours(plan: LoadPlan) -> tuple[Neighbour, ...]:
    own, (schema, table) = plan.target.database, full_name(plan.target.table)
    spellings = [f"{schema}.{table}", *([table] if schema == "public" else [])]
    found = []
    for definition in Definition.objects.filter(kind=INTEGRATION.name, body__target__table__in=spellings):
        if str(definition.key) == plan.identity:
            continue
        other = definitions.read(INTEGRATION, definition)
        with suppress(RefusedError):  # a connection that cannot be used has loaded nothing
            reached = own if other.target.connection == own.name else database(other.target.connection or "")
            if reached.place == own.place:
                found.append(_neighbour(other, str(definition.key), reached, own))
    return tuple(found)


def _neighbour(other: Integration, identity: str, reached: Database, own: Database) -> Neighbour:
    location, category = (Named(name) if name else None for name in (other.location, other.category))
    return Neighbour(
        Origin(Named(other.name, identity), location, category),
        all_marks(other.target.marks, other.columns),
        tuple(entry.column for entry in entries(other.target.clear_region)),
        has_other_role=reached.address.get("user") != own.address.get("user"),
    )
