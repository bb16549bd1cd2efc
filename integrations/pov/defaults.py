"""What a run falls back on: its date, and the default points of view as they were when it started."""

from collections.abc import Mapping
from datetime import date

import msgspec
from django.utils import timezone
from msgspec import structs

from console import definitions
from console.errors import RefusedError
from console.kinds import KINDS
from console.models import Definition
from integrations.models import UserDefault
from integrations.pov.applications import APPLICATION, SYSTEM, SYSTEM_DEFAULT, DefaultPov, SystemDefault
from integrations.pov.periods import RELATIVE
from runs.runnables import HIDDEN

PARTS = ("location", "category", "period")
POV_VARIABLE = f"{HIDDEN}pov"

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
        # Only administrators have one: it could lead an operator's run to another location.
        if user and (mine := UserDefault.objects.filter(user=user, user__is_superuser=True).first()):
            given = mine.location_id, mine.category_id, mine.period_id or mine.relative_period
            own = {part: choice for part, choice in zip(PARTS, given, strict=True) if choice}
        return cls(timezone.localdate(), system, applications, own)

    @classmethod
    def of(cls, variables: Mapping[str, str]) -> "Circumstances":
        """Those of the run. Outside a run, such as in an editor, the present ones."""
        if POV_VARIABLE not in variables:
            return cls.now(None)
        try:
            return msgspec.json.decode(variables[POV_VARIABLE], type=cls)
        except msgspec.DecodeError:
            raise RefusedError(f'"{POV_VARIABLE}" is not a variable that can be set.') from None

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

    def common_period(self) -> Default | None:
        """For a job without an application. None if a load could default to another, or a Clear would miss its own."""
        periods = {each["period"] for each in (self.system, *self.applications.values()) if "period" in each}
        return self.default("period", None) if "period" in self.user or len(periods) == 1 else None


def hidden_variables(user: int | None, day: date) -> dict[str, str]:
    return {POV_VARIABLE: msgspec.json.encode(structs.replace(Circumstances.now(user), today=day)).decode()}


def system_default() -> DefaultPov:
    stored = Definition.objects.filter(kind=SYSTEM_DEFAULT.name).first()
    return definitions.read(SYSTEM_DEFAULT, stored) if stored else DefaultPov()


def set_system_default(default: DefaultPov) -> None:
    with definitions.editing():
        stored = Definition.objects.filter(kind=SYSTEM_DEFAULT.name).first()
        if default != DefaultPov():
            definitions.save(SYSTEM_DEFAULT, SystemDefault(name=SYSTEM, **structs.asdict(default)), stored)
        elif stored:
            definitions.delete(stored)


def user_default(user: int) -> DefaultPov:
    if not (own := UserDefault.objects.filter(user=user).select_related(*PARTS).first()):
        return DefaultPov()
    location, category, period = (each.name if each else None for each in (own.location, own.category, own.period))
    return DefaultPov(location=location, category=category, period=period or own.relative_period or None)


def set_user_default(user: int, default: DefaultPov) -> None:
    names = structs.asdict(default)
    relative = names.pop("period") if default.period in RELATIVE else ""
    with definitions.editing():
        found = {part: definitions.find(KINDS[part], names[part]) if names.get(part) else None for part in PARTS}
        UserDefault.objects.update_or_create(user_id=user, defaults=found | {"relative_period": relative})


def _choices(default: DefaultPov, definition: Definition) -> Choices:
    choices: Choices = {used.kind: used.pk for used in definition.uses.all() if used.kind in PARTS}
    if (word := (default.period or "").strip().lower()) in RELATIVE:
        choices["period"] = word
    return choices
