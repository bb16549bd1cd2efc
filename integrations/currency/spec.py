"""A rate table: average and ending exchange rates, by period and pair of currencies."""

from decimal import Decimal
from typing import Annotated

from msgspec import field, structs

from console.errors import RefusedError
from console.kinds import Bulk, Kind, Name, Spec, refers_to, register
from engine import currency
from engine.errors import EntryError
from engine.rate_checks import checked_rates
from integrations.currency.store import read_rates, replace_rates

RateTableName = Annotated[str, refers_to("rate table")]


class Rate(Spec, frozen=True, kw_only=True):
    period: Name
    source: str = field(name="from")
    target: str = field(name="to")
    average: Decimal | None = None
    ending: Decimal | None = None


class RateTable(Spec, frozen=True, kw_only=True):
    name: Name
    description: str = ""
    rates: tuple[Rate, ...] | None = None  # None keeps the stored ones


def _store(table_id: int, table: RateTable) -> None:
    if table.rates is None:
        return
    try:
        replace_rates(table_id, checked_rates([currency.Rate(**structs.asdict(each)) for each in table.rates]))
    except EntryError as error:
        raise RefusedError(str(error), f"rates[{error.at_fault[-1]}]") from None


def _read(table_id: int) -> tuple[Rate, ...] | None:
    return tuple(Rate(**structs.asdict(each)) for each in read_rates(table_id)) or None


def _periods(table_id: int) -> set[tuple[str, str]]:
    return {("period", rate.period) for rate in read_rates(table_id)}


RATE_TABLE = register(Kind("rate table", "rate_tables", RateTable, bulk=Bulk("rates", _store, _read, _periods)))
