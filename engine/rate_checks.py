"""What makes a list of exchange rates a rate table."""

import re
from collections.abc import Sequence
from decimal import Decimal

from engine.currency import Rate
from engine.errors import EntryError

MAX_RATES = 500_000
WHOLE_DIGITS = 12
DECIMALS = 18
MAX_CODE_CHARACTERS = 10
MAX_PERIOD_CHARACTERS = 200


def currency_code(text: str) -> str:
    """Codes are compared in capitals."""
    if not re.fullmatch(rf"\w{{1,{MAX_CODE_CHARACTERS}}}", code := text.strip().upper()):
        raise ValueError(f'"{text[:40]}" is not a currency code, such as EUR.')
    return code


def checked_rates(rates: Sequence[Rate]) -> list[Rate]:
    """One for each period and pair, whose average and ending rate may have come separately."""
    if len(rates) > MAX_RATES:
        raise EntryError(f"A rate table can have at most {MAX_RATES:,} rates.", MAX_RATES)
    joined: dict[tuple[str, str, str], tuple[int, Rate]] = {}
    for at, given in enumerate(rates):
        try:
            rate = _checked(given)
        except ValueError as error:
            raise EntryError(str(error), at) from None
        first, earlier = joined.setdefault(rate.key, (at, rate))
        for rate_type in ("average", "ending"):
            one, other = getattr(earlier, rate_type), getattr(rate, rate_type)
            if one and other and one != other:
                raise EntryError(f"There are two {rate_type} rates from {rate}: {one:f} and {other:f}.", first, at)
        joined[rate.key] = first, earlier.updated_by(rate)
    return [rate for _, rate in joined.values()]


def _checked(rate: Rate) -> Rate:
    if not 0 < len(rate.period) <= MAX_PERIOD_CHARACTERS:
        raise ValueError(f"A rate needs a period, of at most {MAX_PERIOD_CHARACTERS} characters.")
    rate = Rate(rate.period, currency_code(rate.source), currency_code(rate.target), rate.average, rate.ending)
    if not (values := [value for value in (rate.average, rate.ending) if value is not None]):
        raise ValueError(f"From {rate}, there is neither an average nor an ending rate.")
    for value in values:
        if not (value.is_finite() and value > 0):
            raise ValueError(f"The rate from {rate} is {value}, but must be a number above zero.")
        if value.adjusted() >= WHOLE_DIGITS or _decimals(value) > DECIMALS:
            raise ValueError(f"The rate from {rate} has more than {WHOLE_DIGITS} digits or {DECIMALS} decimals.")
        if rate.source == rate.target and value != 1:
            raise ValueError(f"The rate from {rate} is {value:f}, but a currency's rate to itself is 1.")
    return rate


def _decimals(value: Decimal) -> int:
    return len("".join(map(str, value.as_tuple().digits)).rstrip("0")) - value.adjusted() - 1
