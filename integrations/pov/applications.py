"""A target application, whose tables are its plan types, and the default points of view that a file can hold."""

from collections import Counter
from typing import Annotated

from msgspec import structs

from connections.spec import ConnectionName
from console.errors import RefusedError
from console.kinds import Kind, Name, Spec, refers_to, register
from console.references import Rename
from integrations.pov import periods

SYSTEM = "System"


class DefaultPov(Spec, frozen=True, kw_only=True):
    location: Annotated[str, refers_to("location")] | None = None
    category: Annotated[str, refers_to("category")] | None = None
    period: Name | None = None


class SystemDefault(DefaultPov, frozen=True, kw_only=True):
    name: str


class PlanType(Spec, frozen=True, kw_only=True):
    name: Name
    table: Name


class Application(Spec, frozen=True, kw_only=True):
    name: Name
    description: str = ""
    connection: ConnectionName
    plan_types: tuple[PlanType, ...]
    default_pov: DefaultPov | None = None

    def plan_type(self, connection: str, table: str) -> PlanType | None:
        found = (each for each in self.plan_types if _bare(each.table) == _bare(table))
        return next(found, None) if connection == self.connection else None


def _bare(table: str) -> str:
    return table.removeprefix("public.")


def _prepared(application: Application, _: Application | None) -> Application:
    if not application.plan_types:
        raise RefusedError("An application needs at least one plan type.", "plan_types")
    for values in [each.name for each in application.plan_types], [_bare(it.table) for it in application.plan_types]:
        for value, count in Counter(values).items():
            if count > 1:
                raise RefusedError(f'"{value}" is listed twice.', "plan_types")
    return application


def _relinked(application: Application, rename: Rename) -> Application:
    if not (default := application.default_pov):
        return application
    default = structs.replace(default, period=periods.renamed(default.period, rename))
    return structs.replace(application, default_pov=default)


def _only_one(default: SystemDefault, _: SystemDefault | None) -> SystemDefault:
    if default.name != SYSTEM:
        raise RefusedError(f"This must be {SYSTEM}. An application's default goes under its default_pov.", "name")
    return default


def _system_relinked(default: SystemDefault, rename: Rename) -> SystemDefault:
    return structs.replace(default, period=periods.renamed(default.period, rename))


APPLICATION = register(Kind("application", "applications", Application, prepare=_prepared, relinked=_relinked))
SYSTEM_DEFAULT = register(Kind("default", "defaults", SystemDefault, prepare=_only_one, relinked=_system_relinked))
