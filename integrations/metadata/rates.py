"""Loads a rate table. A row has both rate types, or names the one that it has."""

import re
from decimal import Decimal
from functools import cache

from console import definitions
from console.history.recording import touch
from engine.currency import Rate
from engine.entries import Entries, Shape
from engine.errors import EntryError, LoadError
from engine.rate_checks import MAX_RATES, checked_rates
from integrations.currency.spec import RATE_TABLE
from integrations.currency.store import read_rates, replace_rates
from integrations.metadata.entry_load import Change, EntryLoad
from integrations.pov.calendar import Calendar
from runs.actions import register

_RATE_TYPES = {"average": "average", "avg": "average", "ending": "ending", "end": "ending", "closing": "ending"}


@register
class LoadRates(EntryLoad, frozen=True, kw_only=True):
    title = "Load exchange rates"
    shape = Shape(
        "rates",
        {
            "period": (),
            "from": ("from currency",),
            "to": ("to currency",),
            "average": ("average rate",),
            "ending": ("ending rate",),
            "rate_type": ("type",),
            "rate": (),
        },
        required=("period", "from", "to"),
        numbers=("average", "ending", "rate"),
        max_rows=MAX_RATES,
    )

    def change(self, entries: Entries, *, is_stored: bool) -> Change:
        table = definitions.find(RATE_TABLE, self.load.target.table)
        loaded = checked_rates(_rates(entries))
        if is_stored:
            touch(table.pk)
        before = {rate.key: rate for rate in read_rates(table.pk)}
        cleared = {rate.period for rate in loaded} if self.load.mode == "replace" else set()
        after = {key: rate for key, rate in before.items() if rate.period not in cleared}
        after |= {rate.key: after.get(rate.key, rate).updated_by(rate) for rate in loaded}
        if is_stored and after != before:
            replace_rates(table.pk, list(after.values()))
        return Change.between(before, after)


def _rates(entries: Entries) -> list[Rate]:
    columns = set(entries.columns)
    is_typed = not columns & {"average", "ending"}
    if is_typed and not columns >= {"rate_type", "rate"}:
        raise LoadError('A load of rates needs the column "average" or "ending", or both "rate_type" and "rate".')
    calendar = Calendar.read()
    period_named = cache(lambda text: _period(calendar, text))
    rates = []
    for at, row in enumerate(entries.rows):
        cells = {name: (text or "").strip() for name, text in row.items()}
        if is_typed:
            if not (rate_type := _RATE_TYPES.get(cells["rate_type"].lower())):
                raise EntryError(f'"{cells["rate_type"][:60]}" is not a rate type. Use average or ending.', at)
            cells[rate_type] = cells["rate"]
        if not (period := period_named(cells["period"])):
            raise EntryError(f'"{cells["period"][:60]}" is neither the name of one period, nor a date in one.', at)
        average, ending = (Decimal(cells[name]) if cells.get(name) else None for name in ("average", "ending"))
        rates.append(Rate(period, cells["from"], cells["to"], average, ending))
    return rates


def _period(calendar: Calendar, text: str) -> str | None:
    periods = [entry.period for entry in calendar.entries]
    found = [each for each in periods if each.name.lower() == text.lower()]
    found = found or [each for each in periods if each.target.lower() == text.lower()]
    if not found and (day := re.match(r"[0-9]{4}-[0-9]{2}-[0-9]{2}\b", text)):
        found = [each for each in periods if each.start and str(each.start) <= day[0] <= str(each.end)]
    return found[0].name if len(found) == 1 else None
