"""Child integrations are the child loads of a base's latest split run, so recording them takes one row."""

import msgspec
from django.db.models import QuerySet
from django.utils import timezone
from msgspec import structs

from console.models import Definition
from engine.plan import LoadPlan
from runs.models import ChildListing, ChildLoad, Load, Run


def list_children(run: Run, load: Load, plan: LoadPlan) -> None:
    """`plan` has its split prepared. The jobs of one run that split the same base are listed together."""
    if not (plan.split and (base := Definition.objects.filter(key=plan.identity).only("pk").first())):
        return
    if base.child_listings.filter(load__step__run__gt=run.pk).exists():
        return
    base.child_listings.filter(load__step__run__lt=run.pk).delete()
    split = msgspec.to_builtins(structs.replace(plan.split, taken={}))
    listing = ChildListing(load=load, base=base, split=split, variables=plan.variables, made_at=timezone.now())
    replaced = ("base", "split", "variables", "made_at")
    ChildListing.objects.bulk_create([listing], update_conflicts=True, unique_fields=["load"], update_fields=replaced)


def listings(base: Definition | None) -> QuerySet[ChildListing]:
    """One base's, or all."""
    return ChildListing.objects.filter(base=base) if base else ChildListing.objects.all()


def child_integrations(base: Definition | None) -> QuerySet[ChildLoad]:
    return ChildLoad.objects.filter(load__in=listings(base).values("load")).order_by("load", "position")
