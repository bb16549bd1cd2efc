"""What an integration may say about dimensions, currency, and a target that is a dimension or a rate table."""

from typing import TYPE_CHECKING

import msgspec

from console import definitions
from console.errors import RefusedError
from console.kinds import KINDS
from integrations.currency.conversion import check_conversion

if TYPE_CHECKING:
    from integrations.spec import Integration

# All else about an integration concerns a target table.
KEYS_OF_METADATA = ("name", "description", "location", "source", "columns", "target", "export_mode")


def check_metadata(integration: "Integration") -> None:
    target, loaded = integration.target, [column.name for column in integration.columns]
    if target.is_table:
        if not (target.connection and target.table):
            raise RefusedError("A target needs a connection and a table, or a dimension, or rates.", "target")
        _check_data(integration, loaded)
        return
    what = f"a load of {'members' if target.dimension else 'exchange rates'}"
    if others := [key for key in msgspec.to_builtins(target) if key != ("dimension" if target.dimension else "rates")]:
        raise RefusedError(f"This does not apply to {what}.", f"target.{others[0]}")
    if others := [key for key in msgspec.to_builtins(integration) if key not in KEYS_OF_METADATA]:
        raise RefusedError(f"This does not apply to {what}, which is stored in full or not at all.", others[0])


def check_extracted_rates(integration: "Integration") -> None:
    if not integration.extract_rates:
        return
    table = definitions.get(KINDS["integration"], integration.extract_rates).target.rates
    if not table:
        raise RefusedError(f'"{integration.extract_rates}" does not load exchange rates.', "extract_rates")
    if integration.currency and integration.currency.rates != table:
        reason = f'It loads the rates "{table}", but the conversion uses "{integration.currency.rates}".'
        raise RefusedError(reason, "extract_rates")


def _check_data(integration: "Integration", loaded: list[str]) -> None:
    target = integration.target
    for name in target.dimensions:
        if loaded and name not in loaded:
            raise RefusedError(f'"{name}" is not one of the columns: {", ".join(loaded)}.', "target.dimensions")
    if currency := integration.currency:
        check_conversion(currency, target.amounts, loaded)
        renamed = [column.name for column in integration.columns if column.source == currency.column]
        if renamed and currency.column not in loaded:
            reason = f'"{currency.column}" is loaded as "{renamed[0]}". Name that, so that it arrives as {currency.to}.'
            raise RefusedError(reason, "currency.column")
