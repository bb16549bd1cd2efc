"""An integration: what is read, how its columns arrive, and where they are published."""

from typing import Annotated

from msgspec import Meta, structs

from connections.spec import check_postgresql
from console import definitions
from console.errors import RefusedError
from console.kinds import Kind, Name, Spec, refers_to, register
from engine.plan import OnChangedFile, OnError
from integrations.check_spec import Check, check_checks
from integrations.column_spec import Column, check_columns, check_constants
from integrations.currency.conversion import Conversion
from integrations.metadata.checks import check_extracted_rates, check_metadata
from integrations.modes import check_combination, export_mode, import_mode, load_mode
from integrations.pool.spec import check_pool
from integrations.pov.applications import APPLICATION
from integrations.pov.source_periods import check_period_columns
from integrations.related_spec import MAX_RELATED, Related, check_related, check_related_modes
from integrations.source_spec import Source, check_paths, check_source, check_source_connection
from integrations.target_spec import Target, check_mode, check_target


class Integration(Spec, frozen=True, kw_only=True):
    name: Name
    description: str = ""
    mode: str = "quick"
    application: Annotated[str, refers_to("application")] | None = None
    location: Annotated[str, refers_to("location")] | None = None
    category: Annotated[str, refers_to("category")] | None = None
    source: Source
    columns: tuple[Column, ...] = ()
    target: Target
    related: Annotated[tuple[Related, ...], Meta(max_length=MAX_RELATED)] = ()
    import_mode: str | None = None
    export_mode: str
    on_error: OnError = "fail"
    on_changed_file: OnChangedFile | None = None
    checks: Annotated[tuple[Check, ...], Meta(max_length=20)] = ()
    retention_days: Annotated[int, Meta(ge=1, le=36_500)] | None = None
    currency: Conversion | None = None
    extract_rates: Annotated[str, refers_to("integration")] | None = None

    @property
    def is_standard(self) -> bool:
        return self.mode == "standard"


def _prepared(integration: Integration, _: Integration | None) -> Integration:
    integration = structs.replace(integration, mode=load_mode(integration.mode))
    mode = export_mode(integration.export_mode)
    importing = import_mode(integration.import_mode) if integration.import_mode else None
    check_combination(integration.is_standard, importing, mode)
    if integration.retention_days and not integration.is_standard:
        raise RefusedError("Only Standard mode keeps rows, so only it has a retention.", "retention_days")
    check_source(integration.source)
    check_period_columns(integration.source)
    check_columns(integration.columns)
    check_constants(integration.columns, has_file=integration.source.reads_files)
    check_paths(integration.source, integration.columns)
    check_metadata(integration)
    check_target(integration.target, integration.columns)
    check_mode(integration.target, integration.columns, mode)
    check_pool(integration)
    check_related(integration)
    check_related_modes(integration, mode)
    target, loaded = integration.target, [column.name for column in integration.columns]
    check_checks(integration.checks, target.amounts, target.marks.get("entity"), loaded)
    return structs.replace(integration, import_mode=importing, export_mode=mode)


def _check_references(integration: Integration) -> None:
    check_source_connection(integration.source)
    if integration.target.connection:
        check_postgresql(integration.target.connection, "A target", "target.connection")
    check_extracted_rates(integration)
    _check_application(integration)


def _check_application(integration: Integration) -> None:
    if not integration.application:
        return
    application, target = definitions.get(APPLICATION, integration.application), integration.target
    if not application.plan_type(target.connection or "", target.table):
        tables = ", ".join(each.table for each in application.plan_types)
        raise RefusedError(
            f'The target, {target.table} in "{target.connection}", is not a plan type of "{application.name}". '
            f'Those are {tables} in "{application.connection}".',
            "application",
        )


INTEGRATION = register(
    Kind(
        "integration",
        "integrations",
        Integration,
        prepare=_prepared,
        check=_check_references,
        is_grantable=True,
        granted_with="location",
    )
)
