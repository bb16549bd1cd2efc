"""`$NAME` in the fields of a job card. `${NAME}` may be followed by a letter, and `$$` is a dollar."""

import re
from collections.abc import Callable, Mapping

from console.errors import RefusedError
from integrations.pov.calendar import Calendar
from integrations.pov.defaults import Circumstances
from integrations.pov.periods import RELATIVE
from integrations.pov.variables import ENDPERIOD, STARTPERIOD

NAME = re.compile(r"[A-Z][A-Z0-9_]{0,39}")
_REFERENCE = re.compile(r"\$(?:\$|([A-Za-z_]\w*)|\{(\w+)\})", re.ASCII)


class NoValueError(RefusedError):
    """A job cannot do without a variable that is empty. An editor may meet this where a run will not."""


def check_name(name: str, field: str) -> None:
    if not NAME.fullmatch(name):
        raise RefusedError(f'"{name}" cannot name a variable. Use up to 40 capitals, digits and underscores.', field)


def names_in(text: str) -> list[str]:
    return [name for found in _REFERENCE.finditer(text) if (name := found[1] or found[2])]


def value_of(name: str, variables: Mapping[str, str]) -> str:
    """A period is given by its name, also where the run says "current". Anything else may be empty."""
    if name not in (STARTPERIOD, ENDPERIOD):
        return variables.get(name, "")
    if not (period := variables.get(name) or variables.get(STARTPERIOD)):
        if not (default := Circumstances.of(variables).common_period()):
            raise NoValueError(
                f"It needs a period. Choose the start period ({STARTPERIOD}), or give the system a default period "
                "from which no application's differs."
            )
        period = default.name
    return Calendar.read().find(period, Circumstances.of(variables).today).name if _is_relative(period) else period


def replaced(text: str, value: Callable[[str], str]) -> str:
    return _REFERENCE.sub(lambda found: value(name) if (name := found[1] or found[2]) else "$", text)


def filled(text: str, variables: Mapping[str, str]) -> str:
    def value(name: str) -> str:
        if not (given := value_of(name, variables)):
            raise NoValueError(f"It needs a value for ${name}.")
        return given

    return replaced(text, value)


def filled_or_unset(text: str | None, variables: Mapping[str, str]) -> str:
    """For a field that may be left empty, which it is if it holds nothing but an empty variable."""
    if (found := _REFERENCE.fullmatch(text or "")) and (name := found[1] or found[2]):
        return variables.get(name, "")
    return filled(text or "", variables)


def _is_relative(period: str) -> bool:
    return period.strip().lower() in RELATIVE
