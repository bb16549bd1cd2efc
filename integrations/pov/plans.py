"""Settles a load's modes and point of view from the integration, the run's variables and the defaults."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from msgspec import structs

from console import definitions
from console.errors import RefusedError
from console.kinds import KINDS
from engine.plan import ExportMode
from engine.pov import Period, PointOfView
from engine.slices import EVERYTHING, And, Slice
from engine.standard import Standard
from integrations.modes import check_combination, export_mode, import_mode
from integrations.pov.calendar import Calendar, Entry
from integrations.pov.categories import CATEGORY
from integrations.pov.defaults import Circumstances
from integrations.pov.source_periods import gives_periods, planned_periods, rows_to_read
from integrations.pov.variables import ENDPERIOD, EXPORTMODE, IMPORTMODE, STARTPERIOD, uses_period
from integrations.spec import Integration
from integrations.target_spec import check_mode


@dataclass(frozen=True)
class Settled:
    integration: Integration  # with the default location and category where it has none of its own
    pov: PointOfView | None
    rows: Slice  # of the source, that the periods leave to be read

    def within(self, filters: Slice) -> Slice:
        return filters if self.rows == EVERYTHING else And((filters, self.rows))


def modes_of(integration: Integration, variables: Mapping[str, str]) -> tuple[Standard | None, ExportMode]:
    exporting = export_mode(variables.get(EXPORTMODE) or integration.export_mode)
    spelled = variables.get(IMPORTMODE) or integration.import_mode
    importing = import_mode(spelled) if spelled else None
    check_combination(integration.is_standard, importing, exporting)
    check_mode(integration.target, integration.columns, exporting)
    return Standard(importing or "replace", integration.retention_days) if integration.is_standard else None, exporting


def settle(integration: Integration, variables: Mapping[str, str]) -> Settled:
    circumstances, source = Circumstances.of(variables), integration.source
    # A location brings its mapping rules, so a default one must not reach a Quick load that has never had any.
    for part in ("location", "category") if integration.is_standard else ("category",):
        if not getattr(integration, part) and (default := circumstances.default(part, integration.application)):
            integration = structs.replace(integration, **{part: default.name})
        if integration.is_standard and not getattr(integration, part):
            raise RefusedError(
                f'"{integration.name}" runs in Standard mode, which needs a {part}. '
                "Choose one in the integration, or set a default point of view."
            )
    periods, rows = _periods(integration, variables, circumstances)
    location = definitions.find(KINDS["location"], integration.location) if integration.location else None
    category = definitions.find(CATEGORY, integration.category) if integration.category else None
    pov = PointOfView(
        integration.location,
        integration.category,
        definitions.read(CATEGORY, category).scenario if category else None,
        periods,
        source.period_column,
        source.period_code_column,
        source.year_code_column,
        str(location.key) if location else "",
        str(category.key) if category else "",
    )
    return Settled(integration, None if pov == PointOfView() else pov, rows)


def _periods(
    integration: Integration, variables: Mapping[str, str], circumstances: Circumstances
) -> tuple[tuple[Period, ...], Slice]:
    source, name = integration.source, integration.name
    if gives_periods(source) and not integration.is_standard:
        calendar = Calendar.read()
        return planned_periods(source, calendar, calendar.entries), EVERYTHING
    start, end = variables.get(STARTPERIOD), variables.get(ENDPERIOD)
    if not start and (default := circumstances.default("period", integration.application)):
        start = default.name
    if not start:
        if integration.is_standard or end:
            raise RefusedError(
                f'"{name}" needs a period. Choose the start period ({STARTPERIOD}), or set a default point of view.'
            )
        return (), EVERYTHING
    calendar = Calendar.read()
    try:
        entries = calendar.between(*(calendar.find(each, circumstances.today) for each in (start, end or start)))
    except RefusedError:
        if integration.is_standard or uses_period(integration):
            raise
        return (), EVERYTHING  # a default of "current" must not stop a load to which no period matters
    if len(entries) > 1 and not gives_periods(source):
        raise RefusedError(
            f'The source of "{name}" gives no period, so it is loaded into exactly one, not {entries[0].name} to '
            f"{entries[-1].name}. Leave out the end period ({ENDPERIOD}), or choose the source's period column."
        )
    return periods_and_rows(integration, calendar, entries)


def periods_and_rows(
    integration: Integration, calendar: Calendar, entries: Sequence[Entry]
) -> tuple[tuple[Period, ...], Slice]:
    source, name = integration.source, integration.name
    if not (periods := planned_periods(source, calendar, entries)):
        raise RefusedError(
            f'{entries[0].name} has no dates, and the source of "{name}" gives its period by a date. '
            "Load it from a source with period codes, or with no period column."
        )
    return periods, rows_to_read(source, calendar, periods)
