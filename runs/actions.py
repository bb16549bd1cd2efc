"""Jobs that are not loads into a warehouse table, such as a check or the loading of a hierarchy."""

from collections.abc import Callable, Mapping, Sequence
from contextlib import AbstractContextManager
from typing import ClassVar, Protocol, Self, TypeVar

from msgspec import Struct

from engine.outcome import Outcome
from engine.plan import LoadPlan
from engine.postgres.fence import Claim
from engine.postgres.session import Session
from engine.sources import Database
from engine.tally import Tally


class NotYetError(Exception):
    """An action must wait, for as long as it takes. It gives up its worker, and is performed again a little later."""


class Doing(Protocol):
    """What an action can ask of the attempt that performs it."""

    claim: Claim  # its key is the same in every attempt and retry
    label: str  # for the sessions that it opens, so that a cancel can end them

    run_id: int
    earlier: Outcome | None  # of the try before this retry, if its children ended by themselves
    left_out: Sequence[str]  # those of its failed children that this retry did not ask for

    def log(self, text: str) -> None: ...

    def expect(self, children: Sequence[str]) -> None:
        """Shows these children as running. Its outcome must say what became of each."""

    def progress(self, rows: int, expected: int | None = None) -> None:
        """Raises if the attempt should stop."""

    def counted(self, tally: Tally) -> None:
        """Shows the rows that it has read as the step's one child load."""

    def counted_each(self, tallies: Mapping[str, Tally]) -> None:
        """Likewise, as one child load for each name."""

    def in_console(self) -> AbstractContextManager[object]:
        """A transaction in the console's database. It starts only if the job is still wanted."""

    def once(self, work: Callable[[Session], Outcome]) -> Outcome:
        """Does the work in one transaction in the action's `database`, unless an earlier attempt has committed it."""


class Action(Struct, frozen=True, kw_only=True):
    """Frozen and stored like a load's plan. It may be performed again after a crash, so outside `once` it must be
    harmless to repeat. It fails by raising one of the engine's errors."""

    title: ClassVar[str]
    reads_results: ClassVar[bool] = False  # then a retry repeats it, if it ran after a job that had failed
    sets_variables: ClassVar[bool] = False  # through its outcome; the jobs after it are then planned again
    has_preview: ClassVar[bool] = False
    finds_steps: ClassVar[bool] = False  # and adds them to the run; a retry of one of those repeats it instead

    integration: str = ""  # if it runs one

    @property
    def database(self) -> Database | None:
        """Where it works, if anywhere."""
        return None

    @property
    def source_database(self) -> Database | None:
        """Another in which it reads, so that a cancel can stop that too."""
        return None

    @property
    def overwrites(self) -> LoadPlan | None:
        """A load that would remove the same rows. A retry is refused where that load's would be."""
        return None

    @property
    def description(self) -> str:
        """What it does, said without asking any database."""
        return ""

    @property
    def remedy(self) -> tuple[str, str] | None:
        """The words and the address of a link to where its failure is put right, if that is not its own card."""
        return None

    @property
    def facts(self) -> list[tuple[str, str]]:
        """Labels and texts, for a run's Plan tab."""
        return []

    @classmethod
    def links(cls, name: str, has_rejected: bool) -> list[tuple[str, str]]:
        """Words and addresses, for one whose `integration` is the name of something else that it works on."""
        return []

    def bounded(self, limit: int) -> Self:
        """One that adds steps must keep them to this many at a time."""
        return self

    def preview(self) -> str:
        """What it would do now, found without changing anything."""
        raise NotImplementedError

    def preview_sql(self) -> str:
        """What an administrator should read before it runs."""
        return ""

    def perform(self, doing: Doing) -> Outcome:
        raise NotImplementedError


A = TypeVar("A", bound=type[Action])
ACTIONS: dict[str, type[Action]] = {}


def register(action: A) -> A:
    """Stored runs know it by the name of its class."""
    ACTIONS[action.__name__] = action
    return action
