"""A schedule: what to run, with which variables, and when."""

from msgspec import field, structs

from console.errors import RefusedError
from console.kinds import Kind, Name, Spec, register
from console.references import Rename
from runs.naming import RunnableName
from runs.notifications.variables import own_variables
from runs.runnables import HIDDEN, NAMING_VARIABLES, circumstances, runnable
from runs.schedules.timing import Timing, checked


class Schedule(Spec, frozen=True, kw_only=True):
    name: Name
    run: RunnableName
    when: Timing
    variables: dict[str, str] = field(default_factory=dict)
    paused: bool = False
    allow_same_file: bool = False


def _prepared(schedule: Schedule, _: Schedule | None) -> Schedule:
    runnable(schedule.run.kind)
    variables = {name: value for name, value in schedule.variables.items() if value}
    return structs.replace(schedule, when=checked(schedule.when), variables=variables)


def _check_variables(schedule: Schedule) -> None:
    """Also runs when what it runs is edited, so it unfolds that only for a variable that no form would offer."""
    what, name = runnable(schedule.run.kind), schedule.run.name
    taken = what.asked(name, circumstances(None))
    for each in taken:
        if each.is_required and not {**what.defaults(name), **schedule.variables}.get(each.name):
            raise RefusedError(f"{each.label} is required. Give it a value in the schedule, or a default.", each.name)
    asked = {each.name: each.choices for each in taken}
    for variable, value in own_variables(schedule.variables).items():
        if variable.startswith(HIDDEN):
            raise RefusedError(f'"{variable}" is not a variable that can be set.')
        if variable not in asked or (asked[variable] and value not in asked[variable]):
            what.steps(name, {**what.defaults(name), **schedule.variables})


def _relinked(schedule: Schedule, rename: Rename) -> Schedule:
    variables = {
        name: NAMING_VARIABLES[name](value, rename) or "" if name in NAMING_VARIABLES else value
        for name, value in schedule.variables.items()
    }
    return structs.replace(schedule, run=schedule.run.relinked(rename), variables=variables)


SCHEDULE = register(
    Kind(
        "schedule",
        "schedules",
        Schedule,
        prepare=_prepared,
        check=_check_variables,
        relinked=_relinked,
        is_saved_unchanged=True,
    )
)
