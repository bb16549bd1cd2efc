"""What a run falls back on: its date, and the default points of view as they were when it started."""

from collections.abc import Mapping
from datetime import date

import msgspec
from django.utils import timezone

from console import definitions
from console.errors import RefusedError
from console.models import Definition
from integrations.models import UserDefault
from integrations.pov.applications import APPLICATION, SYSTEM_DEFAULT, DefaultPov
from integrations.pov.periods import RELATIVE
from runs.runnables import HIDDEN

PARTS = ("location", "category", "period")
_VARIABLE = f"{HIDDEN}pov"

# For each part that is set: the id of its definition, which outlasts a renaming, or "current" or "previous".
Choices = dict[str, int | str]


class Default(msgspec.Struct, frozen=True):
    name: str
    whose: str


class Circumstances(msgspec.Struct, frozen=True):
    today: date
    system: Choices
    applications: dict[int, Choices]
    user: Choices

    @classmethod
    def now(cls, user: int | None) -> "Circumstances":
        system: Choices = {}
        applications = {}
        for each in Definition.objects.filter(kind__in=(SYSTEM_DEFAULT.name, APPLICATION.name)).prefetch_related(
            "uses"
        ):
            if each.kind == SYSTEM_DEFAULT.name:
                system = _choices(definitions.read(SYSTEM_DEFAULT, each), each)
            elif default := definitions.read(APPLICATION, each).default_pov:
                applications[each.pk] = _choices(default, each)
        own: Choices = {}
        if user and (mine := UserDefault.objects.filter(user=user).first()):
            given = mine.location_id, mine.category_id, mine.period_id or mine.relative_period
            own = {part: choice for part, choice in zip(PARTS, given, strict=True) if choice}
        return cls(timezone.localdate(), system, applications, own)

    @classmethod
    def of(cls, variables: Mapping[str, str]) -> "Circumstances":
        """Those of the run. Outside a run, such as in an editor, the present ones."""
        if _VARIABLE not in variables:
            return cls.now(None)
        try:
            return msgspec.json.decode(variables[_VARIABLE], type=cls)
        except msgspec.DecodeError:
            raise RefusedError(f'"{_VARIABLE}" is not a variable that can be set.') from None

    def default(self, part: str, application: str | None) -> Default | None:
        """The most specific one that sets this part."""
        levels = {
            "your default": self.user,
            f"the default of {application}": (
                self.applications.get(definitions.find(APPLICATION, application).pk, {}) if application else {}
            ),
            "the system's default": self.system,
        }
        for whose, choices in levels.items():
            if isinstance(choice := choices.get(part), str):
                return Default(choice, whose)
            if choice:
                if not (found := Definition.objects.filter(pk=choice).first()):
                    raise RefusedError(f"The {part} that was {whose} when the run started has been deleted.")
                return Default(found.name, whose)
        return None


def hidden_variables(user: int | None) -> dict[str, str]:
    return {_VARIABLE: msgspec.json.encode(Circumstances.now(user)).decode()}


def _choices(default: DefaultPov, definition: Definition) -> Choices:
    choices: Choices = {used.kind: used.pk for used in definition.uses.all() if used.kind in PARTS}
    if (word := (default.period or "").strip().lower()) in RELATIVE:
        choices["period"] = word
    return choices
