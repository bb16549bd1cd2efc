"""Has the editor's preview filter by members, convert and validate, with the dimensions and rates of the moment."""

from msgspec import structs

from console import definitions
from console.kinds import Kind
from engine.currency import Rates
from engine.plan import LoadPlan
from engine.sources import FileSource
from integrations.currency.conversion import Conversion, check_conversion, conversion_plan, with_rates
from integrations.dimensions.binding import bindings, with_hierarchies
from integrations.editor.dimensions import by_column
from integrations.editor.reference_data import ReferenceParts
from integrations.pov.calendar import Calendar
from integrations.source_spec import Source

_CONVERSION = Kind("conversion", "", Conversion)


def with_reference_data(plan: LoadPlan, parts: ReferenceParts, source: Source) -> LoadPlan:
    """Without what is unfinished."""
    plan = structs.replace(plan, bindings=bindings(source))
    if not parts.destination.is_table:
        is_file = isinstance(plan.source, FileSource)
        read = structs.replace(plan.source, total_rows=False) if is_file else plan.source
        return with_hierarchies(structs.replace(plan, source=read))
    allow_parents = bool(parts.options.entered("allow_parents"))
    plan = structs.replace(plan, validations=by_column(parts.validations), allow_parents=allow_parents)
    return _converting(with_hierarchies(plan), parts)


def _converting(plan: LoadPlan, parts: ReferenceParts) -> LoadPlan:
    form = parts.conversion
    if not all(map(form.entered, ("rates", "column", "to"))):
        return plan
    overrides = [row.entered_data() for row in form.overrides if row.entered("like") or row.entered("members")]
    conversion = definitions.parse(_CONVERSION, form.entered_data() | {"overrides": overrides})
    check_conversion(conversion, plan.target.amounts, [column.name for column in plan.columns])
    plan = with_rates(structs.replace(plan, currency=conversion_plan(conversion, plan.target.amounts)))
    assert plan.pov and plan.rates
    if plan.pov.source_columns:
        return plan
    # Only a run has the period, so the latest one with rates stands in for it.
    with_any = {rate.period for rate in plan.rates.rates}
    latest = [entry.name for entry in Calendar.read().entries if entry.name in with_any][-1:]
    period = plan.pov.periods[0].name
    rates = tuple(structs.replace(rate, period=period) for rate in plan.rates.rates if rate.period in latest)
    return structs.replace(plan, rates=Rates(rates))
