"""An integration: what is read, how its columns arrive, and where they are published."""

from msgspec import structs

from console.kinds import Kind, Name, Spec, register
from integrations.column_spec import Column, check_columns
from integrations.modes import export_mode
from integrations.source_spec import Source, check_source
from integrations.target_spec import Target, check_mode, check_target


class Integration(Spec, frozen=True, kw_only=True):
    name: Name
    description: str = ""
    source: Source
    columns: tuple[Column, ...] = ()
    target: Target
    export_mode: str


def _prepared(integration: Integration, _: Integration | None) -> Integration:
    mode = export_mode(integration.export_mode)
    check_source(integration.source)
    check_columns(integration.columns)
    check_target(integration.target, integration.columns)
    check_mode(integration.target, mode)
    return structs.replace(integration, export_mode=mode)


INTEGRATION = register(Kind("integration", "integrations", Integration, prepare=_prepared))
