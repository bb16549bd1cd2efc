"""What every job card has. A job type is a subclass with keys of its own, whose tag is its `type` in a file."""

from collections.abc import Mapping
from typing import Self, TypeVar

from console.kinds import Spec
from console.references import Rename
from engine.postgres.statements import variables_in
from integrations.pov import periods
from integrations.pov.variables import ENDPERIOD, STARTPERIOD
from pipelines.variable_text import names_in
from runs.runnables import HIDDEN, StepPlan

SET_BY_JOB = f"{HIDDEN}set "  # starts the names under which a run keeps what its jobs have set
WITHIN = f"{HIDDEN}within"  # in a pipeline that another runs: the ids of the cards that lead to it


class Job(Spec, frozen=True, kw_only=True, tag_field="type"):
    title: str = ""
    disabled: bool = False
    id: str = ""  # given when stored and never exported; ties the card to its step in a run

    @property
    def type(self) -> str:
        return str(self.__struct_config__.tag)

    @property
    def subject(self) -> str:
        """Names the card if it has no title."""
        raise NotImplementedError

    @property
    def shown_title(self) -> str:
        return self.title or self.subject

    @property
    def runs(self) -> tuple[str, str]:
        """The kind and name of the definition that it runs, if any."""
        return "", ""

    def texts(self) -> list[tuple[str, str | None]]:
        """The keys in which `$NAME` stands for a variable's text, and what they hold."""
        return []

    def scripts(self) -> list[tuple[str, str | None]]:
        """Likewise those that hold SQL, where it stands for a bound value."""
        return []

    def references(self) -> dict[str, str]:
        """The variables that it names, each with a key that does."""
        in_texts = {name: key for key, text in self.texts() for name in names_in(text or "")}
        return in_texts | {name: key for key, script in self.scripts() for name in variables_in(script or "")}

    def needs(self, variables: Mapping[str, str]) -> set[str]:
        """The variables that its step depends on, whether it names them or not."""
        named = set(self.references())
        return named | {STARTPERIOD} if ENDPERIOD in named else named

    def check(self) -> None:
        """Refuses what is wrong with the card by itself."""

    def check_with(self, variables: Mapping[str, str]) -> None:
        """Refuses what is wrong with it, given the definitions that it names and the pipeline's defaults."""

    def relinked(self, rename: Rename) -> Self:
        """Passes on the names that `refers_to` cannot mark."""
        return self

    def step(self, variables: Mapping[str, str]) -> StepPlan:
        """Its key is the card's id."""
        raise NotImplementedError


def renamed_period(period: str | None, rename: Rename) -> str | None:
    return period if names_in(period or "") else periods.renamed(period, rename)


J = TypeVar("J", bound=type[Job])
JOBS: list[type[Job]] = []


def register(job: J) -> J:
    JOBS.append(job)
    return job
