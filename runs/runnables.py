"""What can be run. An app registers how its definitions unfold into a tree of steps."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

from console.errors import RefusedError
from console.kinds import Kind
from engine.plan import LoadPlan


@dataclass(frozen=True)
class StepPlan:
    """One load, or a group of steps."""

    key: str  # unique in the tree and stable across edits, so that a retry knows what has been done
    title: str
    load: LoadPlan | None = None
    steps: tuple["StepPlan", ...] = ()
    parallel: bool = False

    def walk(self) -> Iterator["StepPlan"]:
        yield self
        for step in self.steps:
            yield from step.walk()


@dataclass(frozen=True)
class Variable:
    """What the run dialog asks for."""

    name: str
    label: str
    hint: str = ""
    choices: Mapping[str, str] = field(default_factory=dict)  # values and their labels; with none, it is typed
    when_empty: str = ""  # the label of the choice that leaves it unset


@dataclass(frozen=True)
class Runnable:
    kind: Kind[Any]
    steps: Callable[[str, Mapping[str, str]], StepPlan]  # from a definition's name and the run's variables
    defaults: Callable[[str], Mapping[str, str]] = lambda _: {}  # the variables that the definition sets
    variables: Callable[[str], Sequence[Variable]] = lambda _: ()  # those that a run of the definition takes


RUNNABLES: dict[str, Runnable] = {}


def register(runnable: Runnable) -> None:
    RUNNABLES[runnable.kind.name] = runnable


def runnable(kind: str) -> Runnable:
    if kind not in RUNNABLES:
        raise RefusedError(f'"{kind}" is not something that runs. Use {" or ".join(sorted(RUNNABLES))}.')
    return RUNNABLES[kind]
