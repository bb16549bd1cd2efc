"""The frozen plans of a run's loads."""

from typing import Any

import msgspec
from django.http import HttpRequest

from console.tables import page_of
from engine.layout import Field
from engine.plan import LoadPlan
from runs.actions import ACTIONS, Action
from runs.models import Load
from runs.pages.overview import Overview
from runs.sealed_plans import thaw

LOADS_A_PAGE = 10


def readable_plan(load: Load) -> LoadPlan:
    """Its passwords are left out, not decrypted, so no page can show one."""
    return thaw(load.completed_plan or load.sealed_plan, LoadPlan, reveal=lambda _: "")


def plan_tab(request: HttpRequest, overview: Overview) -> dict[str, Any]:
    page = page_of(request, Load.objects.filter(pk__in=overview.jobs), LOADS_A_PAGE)
    plans = [(overview.jobs[load.pk], *_planned(load)) for load in page]
    return {"page": page, "plans": plans}


def _planned(load: Load) -> tuple[LoadPlan | None, list[Field], Action | None]:
    if load.action:
        return None, [], thaw(load.sealed_plan, ACTIONS[load.action], reveal=lambda _: "")
    return readable_plan(load), msgspec.convert(load.fields, list[Field]), None
