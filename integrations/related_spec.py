"""Related tables: further tables that an integration fills from the same XML files, and publishes with its own."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING, Literal

from msgspec import structs

from console.errors import RefusedError
from console.kinds import Name, Spec
from engine.expressions import variables_in
from engine.plan import ExportMode
from integrations.column_spec import Column, check_columns, check_constants
from integrations.source_spec import Source, check_paths, check_source
from integrations.target_spec import Target, check_mode, check_target, full_name

if TYPE_CHECKING:
    from integrations.spec import Integration

MAX_RELATED = 20


class RelatedTarget(Spec, frozen=True, kw_only=True):
    """In the connection of the integration's own target."""

    table: Name
    key: tuple[str, ...] = ()
    amounts: tuple[str, ...] = ()
    clear_region: Literal["all"] | tuple[str, ...] = ()


class Related(Spec, frozen=True, kw_only=True):
    record: str
    columns: tuple[Column, ...]
    target: RelatedTarget


def related_integrations(integration: "Integration") -> list["Integration"]:
    """Each related table as an integration of its own, with the same files, point of view and modes."""
    source, target = integration.source, integration.target
    return [
        structs.replace(
            integration,
            source=Source(
                files=source.files,
                record=each.record,
                encoding=source.encoding,
                decimal_mark=source.decimal_mark,
                date_order=source.date_order,
            ),
            columns=each.columns,
            # Invoices may well have no discounts. Whether the files are empty shows in the integration's own table.
            target=Target(
                connection=target.connection,
                allow_empty=True,
                allow_clearing_others=target.allow_clearing_others,
                **structs.asdict(each.target),
            ),
            related=(),
            checks=(),
            currency=None,
        )
        for each in integration.related
    ]


def check_related(integration: "Integration") -> None:
    if not integration.related:
        return
    _check_suits(integration)
    tables = [full_name(integration.target.table)]
    for position, each in enumerate(related_integrations(integration)):
        with _about(position):
            if not each.source.record:
                raise RefusedError("A related table needs a repeating element.", "record")
            check_source(each.source)
            check_columns(each.columns)
            check_constants(each.columns, has_file=True)
            check_paths(each.source, each.columns)
            check_target(each.target, each.columns)
            if full_name(each.target.table) in tables:
                raise RefusedError(f"This integration already loads {each.target.table}.", "target.table")
            tables.append(full_name(each.target.table))
            has_period = any(variables_in(column.value) & {"PERIOD", "YEAR"} for column in each.columns)
            if has_period and (integration.source.period_column or integration.source.period_code_column):
                raise RefusedError(
                    "$PERIOD and $YEAR come from a column that a related table's rows do not have. "
                    "Load the date by its path, and turn it into a period with an expression.",
                    "columns",
                )


def check_related_modes(integration: "Integration", mode: ExportMode) -> None:
    for position, each in enumerate(related_integrations(integration)):
        with _about(position):
            try:
                check_mode(each.target, each.columns, mode)
            except RefusedError as refusal:
                raise RefusedError(f"For the related table {each.target.table}, {refusal}", refusal.field) from None


def _check_suits(integration: "Integration") -> None:
    source = integration.source
    if not source.record:
        raise RefusedError("Related tables need an XML source.", "related")
    if integration.is_standard or not integration.target.is_table:
        raise RefusedError("Related tables need Quick mode, and a table as the target.", "related")
    if source.filters or source.skip:
        raise RefusedError(
            "Filters and rows to skip cannot be used with related tables, which would keep the rows that belong to "
            "those left out.",
            "related",
        )


@contextmanager
def _about(position: int) -> Iterator[None]:
    try:
        yield
    except RefusedError as refusal:
        raise RefusedError(str(refusal), f"related[{position}].{refusal.field.removeprefix('source.')}") from None
