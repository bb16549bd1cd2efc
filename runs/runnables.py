"""What can be run. An app registers how its definitions unfold into a tree of steps."""

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from datetime import date
from typing import Any, Literal

from django.utils import timezone
from msgspec import structs

from console.errors import RefusedError
from console.kinds import Kind
from console.references import Rename
from engine.plan import LoadPlan
from engine.sources import TableSource
from runs.actions import Action

CONTINUE, STOP = "continue", "stop"
HIDDEN = "."  # starts the names of the variables that no one types
CHILD = f"{HIDDEN}child"  # the name of the child integration that a run of its base is limited to
FOUND = " found "  # joins the key of a job to those of the steps that it adds at its turn
SUMMARY = " summary"  # ends the key of a job whose message speaks for its whole group
ONLY = f"{HIDDEN}only"  # the id of the stage or job that a run is limited to


@dataclass(frozen=True)
class StepPlan:
    """One load, one action, or a group of steps."""

    key: str  # unique in the tree and stable across edits, so that a retry knows what has been done
    title: str
    load: LoadPlan | None = None
    steps: tuple["StepPlan", ...] = ()
    parallel: bool = False
    limit: int | None = None  # how many of a parallel group's steps run at a time
    action: Action | None = None
    # Where a serial group goes after this step: CONTINUE, STOP, or the key of a later step in the group.
    on_success: str = CONTINUE
    on_failure: str = STOP
    notes: tuple[str, ...] = ()  # for the run dialog and the log, such as a variable that does not apply
    redone_with: str = ""  # the key of a step that it prepares, whose retry repeats it
    only: str = ""  # of a root: what ONLY has limited it to, in words
    timeout: int | None = None  # of a group: the seconds from its turn within which its jobs must start
    indivisible: bool = False  # of a group: a timeout lets it finish once it has begun
    detached: bool = False  # of a group: whatever started it goes on at once, though the run still tracks it

    def walk(self) -> Iterator["StepPlan"]:
        yield self
        for step in self.steps:
            yield from step.walk()

    def within(self, prefix: str) -> "StepPlan":
        """One thing may be run twice in a run, and a key must be unique there."""

        def key(other: str) -> str:
            return other if other in ("", CONTINUE, STOP) else prefix + other

        return replace(
            self,
            key=prefix + self.key,
            steps=tuple(part.within(prefix) for part in self.steps),
            on_success=key(self.on_success),
            on_failure=key(self.on_failure),
            redone_with=key(self.redone_with),
        )


@dataclass(frozen=True)
class Variable:
    """What the run dialog asks for."""

    name: str
    label: str
    hint: str = ""
    choices: Mapping[str, str] = field(default_factory=dict)  # values and their labels; with none, it is typed
    when_empty: str = ""  # the label of the choice that leaves it unset
    is_required: bool = False
    is_file: bool = False  # of the inbox
    # What an operator may give in place of the default. Free text could name another's file or rows.
    operators_give: Literal["anything", "a choice", "nothing"] = "anything"


@dataclass(frozen=True)
class Runnable:
    kind: Kind[Any]
    steps: Callable[[str, Mapping[str, str]], StepPlan]  # from a definition's name and the run's variables
    defaults: Callable[[str], Mapping[str, str]] = lambda _: {}  # the variables that the definition sets
    # Those that a run of the definition takes, under the run's circumstances.
    variables: Callable[[str, Mapping[str, str]], Sequence[Variable]] = lambda *_: ()
    state: Callable[[str], Mapping[str, object]] = lambda _: {}  # what `show` adds to a definition's last run

    def asked(self, name: str, circumstances: Mapping[str, str]) -> list[Variable]:
        return [*self.variables(name, circumstances), *COMMON_VARIABLES.values()]


RUNNABLES: dict[str, Runnable] = {}
COMMON_VARIABLES: dict[str, Variable] = {}  # those that everything that runs takes, such as SEND_MAIL
# Those whose value may name a definition, each with how it takes that definition's new name.
NAMING_VARIABLES: dict[str, Callable[[str, Rename], str | None]] = {}

# By kind: the job that gives the waiting requests of a definition their overall status, red ones too if so.
OVERALL_STATUS: dict[str, Callable[[str, Literal["green", "red"], bool], Action]] = {}


def register(runnable: Runnable) -> None:
    RUNNABLES[runnable.kind.name] = runnable


def runnable(kind: str) -> Runnable:
    if kind not in RUNNABLES:
        raise RefusedError(f'"{kind}" is not something that runs. Use {" or ".join(sorted(RUNNABLES))}.')
    return RUNNABLES[kind]


# Each gets the id of the user who starts a run, if any, and its day, and gives hidden variables that retries also see.
CIRCUMSTANCES: list[Callable[[int | None, date], Mapping[str, str]]] = []
# Each may refuse a load that is about to be started or retried.
BEFORE_STARTING: list[Callable[[LoadPlan], None]] = []
# Each completes a frozen plan with data that an earlier job of the run may have loaded, such as a hierarchy.
AT_TURN: list[Callable[[LoadPlan], LoadPlan]] = []
# Each adds what must be as fresh as can be, such as locks.
BEFORE_PUBLISHING: list[Callable[[LoadPlan], LoadPlan]] = []
# Each gets a table and the run that is about to read it, if any, and says why its rows may be out of date.
STALENESS: list[Callable[[TableSource, int | None], Iterable[str]]] = []


def circumstances(user: int | None, day: date | None = None) -> dict[str, str]:
    day = day or timezone.localdate()
    return {name: value for circumstance in CIRCUMSTANCES for name, value in circumstance(user, day).items()}


def check_startable(steps: Iterable[StepPlan]) -> None:
    for step in steps:
        for check in BEFORE_STARTING:
            if step.load:
                check(step.load)


def completed(plan: LoadPlan, *moments: Sequence[Callable[[LoadPlan], LoadPlan]]) -> LoadPlan:
    for moment in moments:
        for complete in moment:
            plan = complete(plan)
    if plan.related:
        plan = structs.replace(plan, related=tuple(completed(each, *moments) for each in plan.related))
    return plan
