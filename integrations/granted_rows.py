"""Whose rows a user may look at. Several locations often load one table, so the integration alone does not say."""

from django.core.exceptions import PermissionDenied
from django.db.models import Q, TextField, Value
from django.db.models.fields.json import KT
from django.db.models.functions import Coalesce
from django.db.models.lookups import In

from console.access.rights import Rights
from console.models import Definition
from runs.models import Load


def granted_loads(rights: Rights) -> Q:
    """Those of a granted batch or pipeline, and those of a granted integration unless they were another location's."""
    if rights.has_everything:
        return Q(pk__isnull=False)
    integrations = rights.definitions.filter(kind="integration")
    locations = Definition.objects.filter(Q(pk__in=rights.seen) | Q(used_by__in=integrations), kind="location")
    location = Coalesce(KT("sealed_plan__pov__location_identity"), Value(""), output_field=TextField())
    of_integrations = Q(
        In(KT("sealed_plan__identity"), [*map(str, integrations.values_list("key", flat=True))]),
        In(location, ["", *map(str, locations.values_list("key", flat=True))]),
    )
    return of_integrations | Q(step__run__definition__in=[pk for pk, it in rights.seen.items() if it != "integration"])


def sees_whole_table(rights: Rights, integration: Definition) -> bool:
    """Only if nothing that is not granted loads its target, or ever has.

    Tables are told apart by their bare names, since one table can be reached by several connections and spellings.
    """
    if rights.has_everything or not rights.sees(integration):
        return rights.has_everything
    name = _bare(integration.body["target"].get("table"))
    others = Definition.objects.exclude(pk__in=rights.seen).filter(Q(body__has_key="target") | Q(body__has_key="table"))
    for own, target, related in others.values_list("body__table", "body__target__table", "body__related"):
        if name in map(_bare, (own, target, *(each["target"].get("table") for each in related or ()))):
            return False
    targets = Load.objects.order_by().values_list("target", flat=True).distinct()  # few, and all in an index
    alike = [each for each in targets if each.casefold().endswith((f"/{name}", f".{name}"))]
    loads = Load.objects.filter(target__in=alike, action="")
    return not loads.exclude(pk__in=loads.filter(granted_loads(rights)).values("pk")).exists()


def check_sees_whole_table(rights: Rights, integration: Definition) -> None:
    if not sees_whole_table(rights, integration):
        raise PermissionDenied("This table also takes rows that you have not been granted. The workbench shows yours.")


def _bare(table: object) -> str:
    return str(table or "").rpartition(".")[2].casefold()
