"""What the templates of runs need from Python."""

from decimal import Decimal
from typing import TYPE_CHECKING

from django import template

from console.models import Definition
from engine.plan import LoadPlan
from engine.regions import derived_columns
from engine.split_methods.method import Member, member_label
from engine.splitting import shown_member
from runs.child_listings import listings
from runs.models import Run
from runs.pages import bars, wording

if TYPE_CHECKING:
    from engine.forecast import Forecast  # it imports Polars

RECENT = 5

register = template.Library()
register.filter(bars.child_bars)
register.filter(bars.shares)
register.filter(derived_columns)
register.filter(member_label)
register.filter(wording.amount)
register.filter(wording.duration)
register.filter(wording.fixed_in_words)
register.filter(wording.in_words)
register.filter(wording.number)
register.filter(wording.rejections_apart)
register.filter(wording.work_of)


@register.filter
def pairs(totals: dict[str, str]) -> list[tuple[str, str]]:
    """In a template, `totals.items` would find an amount that is named "items"."""
    return list(totals.items())


@register.filter
def recent_runs(definition: Definition) -> list[Run]:
    return list(definition.runs.defer("variables", "remembered")[:RECENT])


@register.filter
def any_active(runs: list[Run]) -> bool:
    return any(run.is_active for run in runs)


@register.filter
def amount_totals(forecast: "Forecast", plan: LoadPlan) -> list[tuple[str, Decimal | None]]:
    """A table's amount that needs converting has no total until it is read."""
    tally = forecast.tally
    return [(name, tally.totals.get(name)) for name in plan.target.amounts if tally.read]


@register.filter
def member_of(member: Member, plan: LoadPlan) -> str:
    return shown_member(plan, member)


@register.simple_tag
def has_child_integrations() -> bool:
    return listings(None).exists()
