"""Reads and writes the rates of a rate table."""

from collections.abc import Sequence
from decimal import Context, Decimal

from django.db import connection, transaction
from django.db.models import Exists, OuterRef
from msgspec import structs

from console.errors import RefusedError
from console.history.recording import touch
from engine.currency import Rate
from engine.errors import EntryError
from engine.rate_checks import DECIMALS, WHOLE_DIGITS, checked_rates
from integrations.models import ExchangeRate

_ALL_DIGITS = Context(prec=WHOLE_DIGITS + DECIMALS)


def read_rates(table_id: int, target: str | None = None) -> tuple[Rate, ...]:
    rows = ExchangeRate.objects.filter(table_id=table_id, **({"target": target} if target else {}))
    return tuple(
        Rate(period, source, to, trimmed(average), trimmed(ending))
        for period, source, to, average, ending in rows.values_list("period", "source", "target", "average", "ending")
    )


def trimmed(rate: Decimal | None) -> Decimal | None:
    """Without the zeros that its column pads it with."""
    return rate and Decimal(f"{rate.normalize(_ALL_DIGITS):f}")


def replace_rates(table_id: int, rates: Sequence[Rate]) -> None:
    """The caller has checked them, and holds a transaction."""
    touch(table_id)
    ExchangeRate.objects.filter(table_id=table_id).delete()
    statement = "copy integrations_exchangerate (table_id, period, source, target, average, ending) from stdin"
    with connection.cursor() as cursor, connection.wrap_database_errors, cursor.copy(statement) as copy:
        for rate in rates:
            copy.write_row((table_id, *structs.astuple(rate)))


def rename_period(old_name: str, name: str) -> None:
    """The caller holds a transaction."""
    rates = ExchangeRate.objects.filter(period=old_name)
    for table_id in rates.order_by("table_id").values_list("table_id", flat=True).distinct():
        touch(table_id)
    same_pair = rates.filter(table=OuterRef("table"), source=OuterRef("source"), target=OuterRef("target"))
    if rival := ExchangeRate.objects.filter(Exists(same_pair), period=name).first():
        raise RefusedError(f'"{rival.table.name}" already has a rate from {rival}. Delete that rate first.', "name")
    rates.update(period=name)


@transaction.atomic
def save_rate(table_id: int, rate: Rate, replacing: int | None = None) -> None:
    try:
        (rate,) = checked_rates([rate])
    except EntryError as error:
        raise RefusedError(str(error)) from None
    touch(table_id)
    same = ExchangeRate.objects.filter(table_id=table_id, period=rate.period, source=rate.source, target=rate.target)
    if same.exclude(pk=replacing or 0).exists():
        raise RefusedError(f"The table already has the rates from {rate}. Edit those instead.")
    ExchangeRate(pk=replacing, table_id=table_id, **structs.asdict(rate)).save()


@transaction.atomic
def delete_rate(rate: ExchangeRate) -> None:
    touch(rate.table_id)
    rate.delete()
