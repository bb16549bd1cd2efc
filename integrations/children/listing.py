"""The child integrations on their base's page."""

from dataclasses import dataclass
from datetime import datetime
from typing import Any

from django.db.models import Exists, OuterRef, Q, QuerySet
from django.http import HttpRequest

from console.access.rights import rights_of
from console.models import Definition
from console.tables import SearchFilters, page_of
from engine.cuts import PIECE
from engine.split_methods.method import member_label
from runs.child_listings import child_integrations, listings
from runs.models import ChildListing, ChildLoad, Run
from runs.runnables import CHILD
from runs.visibility import sees_children

PAGE_SIZE = 20
MAX_NAMED = 8  # members in a child's filter


class ChildFilters(SearchFilters):
    def search(self, rows: QuerySet[Any], name: str, text: str) -> QuerySet[Any]:
        """A member finds the group that holds it."""
        return super().search(rows, name, text) | rows.filter(members__overlap=[text, PIECE + text])


@dataclass(frozen=True)
class ChildRow:
    name: str
    filter: str
    rows: int | None  # None until its last run has counted them
    status: str
    run: Run


def children_card(request: HttpRequest, base: Definition) -> dict[str, Any]:
    made = {each.pk: each for each in listings(base).select_related("load__step__run").defer("load__sealed_plan")}
    if not made or not all(sees_children(rights_of(request), each) for each in made.values()):
        return {}
    later = ChildLoad.objects.filter(load__in=made, load__gt=OuterRef("load"), name=OuterRef("name"))
    children = child_integrations(base)
    filters = ChildFilters(request.GET, children.exclude(Exists(later)) if len(made) > 1 else children)
    page = page_of(request, filters.qs, PAGE_SIZE)
    alone = _last_runs_alone(base, [child.name for child in page], max(each.made_at for each in made.values()))
    counted = dict(
        ChildLoad.objects.filter(load__step__run__in=alone.values()).values_list("load__step__run", "planned")
    )
    rows = []
    for child in page:
        listing, run = made[child.load_id], alone.get(child.name)
        last = (counted.get(run.pk), run.status, run) if run else (child.planned, child.status, listing.load.step.run)
        rows.append(ChildRow(child.name, filter_in_words(child, listing), *last))
    return {"children": {"form": filters.form, "page": page, "rows": rows, "run": made[max(made)].load.step.run}}


def filter_in_words(child: ChildLoad, listing: ChildListing) -> str:
    """A piece of a range is named by its bounds, which say it all."""
    members: list[str | None] = child.members
    pieces = [] if listing.split["by_calendar"] else [it for it in members if it and it.startswith(PIECE)]
    plain, dimension = [it for it in members if it not in pieces], listing.split["dimension"]
    prefix = f"{dimension} is " if listing.split["cuts"] and listing.split["method"] == "auto" else ""
    words = [prefix * (", " in piece) + member_label(piece) for piece in pieces[:MAX_NAMED]]
    if plain:
        words.insert(
            0, f"{dimension} is {'one of ' * (len(plain) > 1)}{', '.join(map(member_label, plain[:MAX_NAMED]))}"
        )
    unnamed = len(plain[MAX_NAMED:]) + len(pieces[MAX_NAMED:])
    return "; or ".join(words) + f" and {unnamed:,} more" * bool(unnamed) or "No member"


def _last_runs_alone(base: Definition, names: list[str], since: datetime) -> dict[str, Run]:
    runs = base.runs.filter(Q(finished_at=None) | Q(finished_at__gt=since), **{f"variables__{CHILD}__in": names})
    return {run.variables[CHILD]: run for run in runs.order_by("pk")}
