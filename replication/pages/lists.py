"""The list of replications, on its own page and on a group's."""

from typing import Any

import django_filters
from django.db.models import Count, Q, QuerySet
from django.http import HttpRequest, HttpResponse

from console.access.rights import Rights, rights_of
from console.models import Definition
from console.tables import PAGE_SIZE, DefinitionFilters, page_of
from replication.models import Follower, Installation
from replication.spec import GROUP, REPLICATION
from replication.state import State, states
from runs.pages.dashboard import About
from runs.pages.live import render_live

_STARTED = Q(follower__is_started=True)
_FAILING = Follower.objects.exclude(problem="").exclude(is_passing=True, due_at__isnull=False)
_FAILED = Q(follower__in=_FAILING)
_STATES = {"started": _STARTED, "paused": ~_STARTED, "failed": _FAILED}


class ReplicationFilters(DefinitionFilters):
    searched = (*DefinitionFilters.searched, "body__group", "body__source__table", "body__target__table")
    state = django_filters.ChoiceFilter(
        method="in_state", choices=[(it, it.capitalize()) for it in _STATES], label="State", empty_label="Any state"
    )

    def in_state(self, rows: QuerySet[Definition], _: str, state: str) -> QuerySet[Definition]:
        return rows.filter(_STATES[state])


def replications(rights: Rights) -> QuerySet[Definition]:
    return rights.definitions.filter(kind=REPLICATION.name)


def with_states(listed: list[Definition]) -> list[tuple[Definition, State]]:
    found = states(listed)
    return [(each, found[each.pk]) for each in listed]


def listing(request: HttpRequest, rows: QuerySet[Definition]) -> dict[str, Any]:
    filters = ReplicationFilters(request.GET, rows)
    page = page_of(request, filters.qs)
    return {"filter_form": filters.form, "page": page, "rows": with_states(list(page))}


def groups() -> QuerySet[Definition]:
    """Each with how many of its replications there are, are started, and have failed."""
    member = Q(used_by__kind=REPLICATION.name)
    return (
        Definition.objects.filter(kind=GROUP.name)
        .annotate(
            tables=Count("used_by", filter=member),
            started=Count("used_by", filter=member & Q(used_by__follower__is_started=True)),
            failed=Count("used_by", filter=member & Q(used_by__follower__in=_FAILING)),
        )
        .order_by("name")
    )


def all_replications(request: HttpRequest) -> HttpResponse:
    rights = rights_of(request)
    leftovers = Installation.objects.filter(follower=None)[:PAGE_SIZE] if rights.may_edit else ()
    context = listing(request, replications(rights)) | {"leftovers": leftovers}
    return render_live(request, "replication/list.html", "replication/_list.html", context)


def failed_replications(rights: Rights) -> list[About]:
    failed = list(replications(rights).filter(_FAILED)[:PAGE_SIZE])
    return [About(*each) for each in with_states(failed)] if failed else []
