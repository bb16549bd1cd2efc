"""What every job card has. A job type is a subclass with keys of its own, whose tag is its `type` in a file."""

from collections.abc import Mapping
from typing import Self, TypeVar

from console.kinds import Spec
from console.references import Rename
from runs.runnables import StepPlan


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


J = TypeVar("J", bound=type[Job])
JOBS: list[type[Job]] = []


def register(job: J) -> J:
    JOBS.append(job)
    return job
