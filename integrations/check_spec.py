"""The checks that an integration's loads must pass before they are published."""

import re
from collections.abc import Mapping, Sequence
from decimal import Decimal
from typing import Literal

import msgspec

from console.errors import RefusedError
from console.kinds import Name, Spec
from engine import checks
from engine.plan import LoadPlan

CHECK_TYPES = {"balance": "Amounts balance to zero", "control_total": "Control total", "row_count": "Row count"}
KEYS = {
    "balance": ("amount", "by", "tolerance"),
    "control_total": ("amount", "equals", "tolerance"),
    "row_count": ("within_percent",),
}
_VARIABLE = re.compile(r"\$([A-Z][A-Z0-9_]{0,39})")
_RESERVED = ("IMPORTMODE", "EXPORTMODE", "STARTPERIOD", "ENDPERIOD")
# Commas are taken only where they cannot be a decimal mark.
_NUMBER = re.compile(r"[-+]?(\d{1,40}(\.\d{1,20})?|\d{1,3}(,\d{3}){1,12}\.\d{1,20}|\d{1,3}(,\d{3}){2,12})", re.ASCII)


class Check(Spec, frozen=True, kw_only=True):
    type: Literal["balance", "control_total", "row_count"]
    amount: Name | None = None  # the target's only one, if not given
    by: tuple[Name, ...] | None = None  # the column marked as entity, if not given
    equals: str | None = None  # a number, or $NAME
    tolerance: str | None = None
    within_percent: str | None = None
    on_failure: Literal["stop", "warn"] = "stop"

    @property
    def variable(self) -> str:
        found = _VARIABLE.fullmatch(self.equals or "")
        return found[1] if found else ""


def check_checks(listed: Sequence[Check], amounts: Sequence[str], entity: str | None, loaded: Sequence[str]) -> None:
    """No `loaded` means all of the source's columns."""
    for position, check in enumerate(listed):
        try:
            for key in msgspec.to_builtins(check).keys() - {"type", "on_failure", *KEYS[check.type]}:
                raise RefusedError(f'"{key}" does not apply to a check of the type {check.type}.')
            if check.variable in _RESERVED:
                raise RefusedError(f"${check.variable} has another meaning. Choose a name such as $CONTROLTOTAL.")
            for name in check.by or ():
                if name in amounts or (loaded and name not in loaded):
                    raise RefusedError(f'"{name}" must be one of the loaded columns, and not an amount.')
            _planned(check, amounts, entity, {})
        except RefusedError as refusal:
            raise RefusedError(str(refusal), f"checks[{position}]") from None


def check_plans(
    listed: Sequence[Check], amounts: Sequence[str], entity: str | None, variables: Mapping[str, str]
) -> tuple[checks.Check, ...]:
    return tuple(_planned(check, amounts, entity, variables) for check in listed)


def refuse_missing_totals(plan: LoadPlan) -> None:
    for check in plan.checks if plan.mode != "no_export" else ():
        if isinstance(check, checks.ControlTotal) and check.equals is None and not check.only_warns:
            raise RefusedError(f'"{plan.name}" needs its control total. Give it as the variable {check.variable}.')


def _planned(check: Check, amounts: Sequence[str], entity: str | None, variables: Mapping[str, str]) -> checks.Check:
    only_warns = check.on_failure == "warn"
    if check.type == "row_count":
        return checks.RowCount(_size(check.within_percent, "The percentage"), only_warns=only_warns)
    amount, tolerance = _amount(check, amounts), _size(check.tolerance or "0", "The tolerance")
    if check.type == "balance":
        by = check.by if check.by is not None else (entity,) if entity else ()
        return checks.Balance(amount, by, tolerance, only_warns=only_warns)
    if not (variable := check.variable):
        equals = plain_number(check.equals, "The control total", ", or a variable in capitals such as $CONTROLTOTAL")
        return checks.ControlTotal(amount, equals, "", tolerance, only_warns=only_warns)
    given = plain_number(variables[variable], variable) if variables.get(variable) else None
    return checks.ControlTotal(amount, given, variable, tolerance, only_warns=only_warns)


def _amount(check: Check, amounts: Sequence[str]) -> str:
    if not amounts:
        raise RefusedError("This check needs an amount, and the target has none. Choose the target's amounts.")
    if (amount := check.amount or (amounts[0] if len(amounts) == 1 else None)) not in amounts:
        raise RefusedError(f"Choose which of the target's amounts to check: {', '.join(amounts)}.")
    return str(amount)


def plain_number(text: str | None, what: str, alternative: str = "") -> Decimal:
    if not _NUMBER.fullmatch(plain := (text or "").strip()):
        given = f', not "{plain[:60]}"' if plain else ""
        raise RefusedError(f"{what} must be a plain number such as 1234.50{alternative}{given}.")
    return Decimal(plain.replace(",", ""))


def _size(text: str | None, what: str) -> Decimal:
    if (size := plain_number(text, what)) < 0:
        raise RefusedError(f"{what} cannot be negative.")
    return size
