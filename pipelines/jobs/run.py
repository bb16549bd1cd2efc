"""The job types that run anything else that is registered with `runs`, such as a batch or another pipeline."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Annotated, Self

from msgspec import structs

from console.errors import RefusedError
from console.kinds import Name, refers_to
from console.references import Rename
from integrations.pov.variables import ENDPERIOD, LABELS, STARTPERIOD
from pipelines.jobs.job import SET_BY_JOB, WITHIN, Job, register
from pipelines.variable_text import filled, filled_or_unset, names_in
from runs.runnables import RUNNABLES, Runnable, StepPlan, Variable, circumstances


def kinds() -> list[str]:
    """An integration has job types of its own."""
    return [kind for kind in RUNNABLES if kind != "integration"]


class RunningJob(Job, frozen=True, kw_only=True):
    """Runs the definition that `runs` names, as part of this run."""

    variables: dict[str, str] = {}

    @property
    def subject(self) -> str:
        return self.runs[1]

    @property
    def _runnable(self) -> Runnable:
        return RUNNABLES[self.runs[0]]

    def texts(self) -> list[tuple[str, str | None]]:
        return [("variables", value) for value in self.variables.values()]

    def asked(self, variables: Mapping[str, str]) -> list[Variable]:
        """What it takes from the pipeline that holds the card."""
        defaults = self._runnable.defaults(self.subject)
        return [
            replace(each, is_required=False, when_empty=f"As {self.subject} says ({defaults[each.name]})")
            if defaults.get(each.name)
            else each
            for each in self._taken(variables)
            if each.name not in self.variables
        ]

    def needs(self, variables: Mapping[str, str]) -> set[str]:
        return super().needs(variables) | {each.name for each in self.asked(variables)}

    def check_with(self, variables: Mapping[str, str]) -> None:
        taken = {each.name: each for each in self._taken(variables)}
        for name, value in self.variables.items():
            if name not in taken:
                known = f" It takes {', '.join(taken)}." if taken else ""
                raise RefusedError(f'{self.subject} has no variable "{name}".{known}', "variables")
            choices = {} if name in LABELS else taken[name].choices  # modes and periods have other spellings too
            if choices and value and not names_in(value) and filled_or_unset(value, {}) not in choices:
                raise RefusedError(f'{name} must be one of {", ".join(choices)}, not "{value}".', "variables")

    def step(self, variables: Mapping[str, str]) -> StepPlan:
        what, taken = self._runnable, {each.name for each in self._taken(variables)}
        taken |= circumstances(None).keys()
        given = {name: value for name, value in variables.items() if name in taken or name.startswith(SET_BY_JOB)}
        given |= {name: _passed(name, value, variables) for name, value in self.variables.items()}
        given[WITHIN] = f"{variables.get(WITHIN, '')}{self.id}/"
        root = what.steps(
            self.subject, {**what.defaults(self.subject), **{name: it for name, it in given.items() if it}}
        )
        return replace(root.within(f"{self.id}/"), key=self.id, title=self.shown_title)

    def _taken(self, variables: Mapping[str, str]) -> Sequence[Variable]:
        return self._runnable.variables(self.subject, variables)


@register
class RunJob(RunningJob, frozen=True, kw_only=True, tag="run"):
    kind: str
    name: Name

    @property
    def runs(self) -> tuple[str, str]:
        return self.kind, self.name

    def check(self) -> None:
        if self.kind not in kinds():
            raise RefusedError(f'This job runs a {" or ".join(kinds())}, not "{self.kind}".', "kind")

    def relinked(self, rename: Rename) -> Self:
        return structs.replace(self, name=rename(self.kind, self.name))


@register
class BatchJob(RunningJob, frozen=True, kw_only=True, tag="batch"):
    batch: Annotated[str, refers_to("batch")]

    @property
    def runs(self) -> tuple[str, str]:
        return "batch", self.batch


def _passed(name: str, text: str, variables: Mapping[str, str]) -> str:
    """Only a period variable knows what "previous" or no period means, so any other gets the period's name."""
    takes_name = name not in LABELS and not {STARTPERIOD, ENDPERIOD}.isdisjoint(names_in(text))
    return (filled if takes_name else filled_or_unset)(text, variables)
