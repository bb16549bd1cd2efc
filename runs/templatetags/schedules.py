"""What the templates of schedules need from Python."""

from django import template
from django.db.models import F

from console import definitions
from console.models import Definition
from runs.schedules.spec import SCHEDULE
from runs.schedules.wording import in_words

register = template.Library()


@register.filter
def schedules_of(definition: Definition) -> list[Definition]:
    """The one whose turn comes first is the first."""
    schedules = definition.used_by.filter(kind=SCHEDULE.name).select_related("alarm")
    return list(schedules.order_by(F("alarm__next_at").asc(nulls_last=True)))


@register.filter
def timing_in_words(schedule: Definition) -> str:
    return in_words(definitions.read(SCHEDULE, schedule).when)
