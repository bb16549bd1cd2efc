"""Runs one child integration by itself: the base as it is now, limited to the child's slice."""

from collections.abc import Mapping

import msgspec
from django.db.models import QuerySet

from console.errors import RefusedError
from console.models import Definition
from engine.plan import LoadPlan, Split
from engine.postgres.part_probing import objection
from integrations.children.slices import SLICE, ChildSlice
from integrations.spec import INTEGRATION
from runs import control
from runs.child_listings import child_integrations
from runs.models import ChildLoad, Run
from runs.runnables import CHILD


def find_child(name: str, base: Definition | None = None) -> ChildLoad | None:
    """Where two jobs of a run made children of one name, the later one's."""
    found: QuerySet[ChildLoad] = child_integrations(base).filter(name=name).select_related("load__listing__base")
    if len(bases := {child.load.listing.base.name for child in found}) > 1:
        raise RefusedError(f'"{name}" is a child of {" and of ".join(sorted(bases))}. Run it from its base\'s page.')
    return found.last()


def plan_alone(child: ChildLoad, variables: Mapping[str, str]) -> LoadPlan:
    """Refuses a child that cannot safely run alone against the real source and target."""
    _, root = control.unfold(INTEGRATION.name, child.load.listing.base.name, _variables(child, variables))
    [plan] = [step.load for step in root.walk() if step.load]
    if error := objection(plan):
        raise RefusedError(str(error))
    return plan


def start_alone(child: ChildLoad, variables: Mapping[str, str], by: str) -> Run:
    plan_alone(child, variables)
    return control.start(INTEGRATION.name, child.load.listing.base.name, _variables(child, variables), by)


def _variables(child: ChildLoad, given: Mapping[str, str]) -> dict[str, str]:
    listing = child.load.listing
    rows = ChildSlice.of(child, msgspec.convert(listing.split, Split))
    return {**listing.variables, **given, CHILD: child.name, SLICE: msgspec.json.encode(rows).decode()}
