"""The plan by which the editor's preview computes and maps its rows."""

from django.utils import timezone

from console import definitions
from console.kinds import Kind
from engine.plan import LoadPlan, Target
from engine.pov import Period, PointOfView
from engine.sources import Database, Secret
from integrations.column_spec import Column, calendar_for, check_columns, column_plans
from integrations.editor.columns import ColumnForm
from integrations.editor.form import IntegrationForm
from integrations.filters import predicate
from integrations.locations.spec import mapping_plans
from integrations.pov.calendar import Calendar
from integrations.pov.categories import CATEGORY
from integrations.pov.source_periods import gives_periods, planned_periods
from integrations.source_spec import Source, source_plan

_COLUMN = Kind("column", "", Column)
_NOWHERE = Database("", {}, Secret(""))


def preview_plan(form: IntegrationForm, source: Source) -> LoadPlan:
    """Without what is unfinished. A variable that only a run can fill stands for itself."""
    columns = tuple(definitions.parse(_COLUMN, _finished(row)) for row in form.loaded_columns if not row.lacks_origin)
    check_columns(columns)
    location, category = form.pov.entered("location"), form.pov.entered("category")
    amounts = form.target.entered("amounts") or ()
    names = [column.name for column in columns]
    target = Target(_NOWHERE, "", amounts=tuple(name for name in amounts if name in names or not names))
    return LoadPlan(
        "",
        source_plan(source),
        target,
        "append",
        column_plans(columns),
        predicate(source.filters),
        pov=_point_of_view(source, location, category),
        mappings=mapping_plans(location),
        calendar=calendar_for(columns),
    )


def _finished(row: ColumnForm) -> dict[str, object]:
    return row.entered_data() | {"expressions": [each.entered_data() for each in row.expressions if each.is_complete]}


def _point_of_view(source: Source, location: str | None, category: str | None) -> PointOfView:
    today = timezone.localdate()
    periods: tuple[Period, ...] = (Period("$PERIOD", "$PERIOD", "$YEAR", today, today),)
    if gives_periods(source):
        calendar = Calendar.read()
        periods = planned_periods(source, calendar, calendar.entries)
    return PointOfView(
        location or "$LOCATION",
        category,
        definitions.get(CATEGORY, category).scenario if category else "$CATEGORY",
        periods,
        source.period_column,
        source.period_code_column,
        source.year_code_column,
    )
