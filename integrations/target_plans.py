"""Completes a load's plan with what its target needs to know at the last moment."""

from collections import defaultdict
from contextlib import suppress
from functools import lru_cache

from django.db.models import TextField
from django.db.models.functions import Cast
from msgspec import json, structs

from connections.spec import database
from console import definitions
from console.errors import RefusedError
from console.models import Definition
from engine.origins import Named, Neighbour, Origin
from engine.plan import LoadPlan
from integrations.pov.calendar import Calendar
from integrations.region_spec import all_marks, entries, with_members
from integrations.spec import INTEGRATION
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
    others = Definition.objects.filter(kind=INTEGRATION.name, body__target__table__in=spellings)
    by_connection = defaultdict(list)
    for identity, body in others.values_list(Cast("key", TextField()), Cast("body", TextField())):
        if identity != plan.identity:
            connection, neighbour = _neighbour(identity, body)
            by_connection[connection].append(neighbour)
    found: list[Neighbour] = []
    for connection, neighbours in by_connection.items():
        with suppress(RefusedError):  # a connection that cannot be used has loaded nothing
            reached = own if connection == own.name else database(connection)
            if reached.place == own.place:
                has_other_role = reached.address.get("user") != own.address.get("user")
                found += (structs.replace(each, has_other_role=has_other_role) for each in neighbours)
    return tuple(found)


@lru_cache(maxsize=2000)  # hundreds of integrations may fill one table, and each of their loads reads all the others
def _neighbour(identity: str, body: str) -> tuple[str, Neighbour]:
    """With the name of its connection."""
    other = definitions.read(INTEGRATION, Definition(body=json.decode(body)))
    location, category = (Named(name) if name else None for name in (other.location, other.category))
    return other.target.connection or "", Neighbour(
        Origin(Named(other.name, identity), location, category),
        all_marks(other.target.marks, other.columns),
        tuple(entry.column for entry in entries(other.target.clear_region)),
    )
