"""The slice of a child integration, and the plan that loads only that."""

from collections.abc import Iterator
from dataclasses import replace

import msgspec
from msgspec import Struct, structs

from console.errors import RefusedError
from engine.cuts import Choice, Cuts
from engine.parts import UnsafePartError, owning_columns, split_into_parts
from engine.plan import LoadPlan, Part, Split
from engine.slices import And, Members, Not, Or, Slice
from engine.sources import TableSource
from engine.split_methods.method import Member, member_label
from engine.split_methods.periods import calendar_cuts
from runs.models import ChildLoad
from runs.runnables import HIDDEN, StepPlan

SLICE, FILES = f"{HIDDEN}slice", f"{HIDDEN}files"  # variables of a child that runs alone


class ChildSlice(Struct, frozen=True):
    """As the run that made the child cut it, whatever the data would make of the split now."""

    name: str
    split: Split
    members: tuple[Member, ...]

    @classmethod
    def of(cls, child: ChildLoad, split: Split) -> "ChildSlice":
        cuts = None if split.by_calendar else split.cuts
        second = next((name for name in cuts.columns if name != split.dimension), None) if cuts else None
        method = "function" if split.method == "function" else "group"  # only functions change the base's filters
        own = cuts and Cuts(cuts.choice, {it: cuts.pieces[it] for it in child.members if it in cuts.pieces})
        settled = Split(split.dimension, method, cut_by=second, by_calendar=split.by_calendar, cuts=own)
        return cls(child.name, settled, tuple(child.members))

    @classmethod
    def read(cls, text: str) -> "ChildSlice":
        try:
            return msgspec.json.decode(text, type=cls)
        except msgspec.DecodeError:
            raise RefusedError(f'"{SLICE}" is not a variable that can be set.') from None

    def narrowed(self, step: StepPlan) -> StepPlan:
        """The base's step, planned with this split, as one that loads only this slice."""
        if step.steps:
            return replace(step, steps=tuple(map(self.narrowed, step.steps)))
        return replace(step, load=self._plan(step.load)) if step.load and step.load.split else step

    def _plan(self, whole: LoadPlan) -> LoadPlan:
        assert whole.split
        split = structs.replace(self.split, cuts=None)
        plan = structs.replace(whole, split=None, variables={}, part=Part(self.name, split))
        try:
            if whole.split.by_calendar != split.by_calendar:
                raise UnsafePartError(plan, "The source's periods have changed. Run its pipeline again.")
            owning_columns(plan)
            if split.by_calendar:
                return structs.replace(plan, filter=And((plan.filter, self._periods(plan))))
        except UnsafePartError as error:
            raise RefusedError(str(error)) from None
        cuts = self.split.cuts
        plain = tuple(member for member in self.members if not (cuts and member in cuts.pieces))
        rows = [*_spelled(split.dimension, plain), *(_pieces(cuts, plan) if cuts else ())]
        return structs.replace(plan, filter=And((plan.filter, Or(tuple(rows)))), part=Part(self.name, split, plain))

    def _periods(self, plan: LoadPlan) -> Slice:
        """By the present calendar, since that is what gives each row its period."""
        assert plan.pov
        pieces = calendar_cuts(plan.pov, self.split.dimension).pieces
        if gone := [member for member in self.members if member not in pieces]:
            raise UnsafePartError(plan, f"The calendar no longer has {member_label(gone[0])}.")
        return Or(tuple(rows for piece, rows in pieces.items() if piece in self.members))


def refuse_unsafe_parts(plan: LoadPlan) -> None:
    try:
        if split_into_parts(plan):
            owning_columns(plan)
    except UnsafePartError as error:
        raise RefusedError(str(error), "publish_each") from None


def _spelled(column: str, members: tuple[Member, ...]) -> Iterator[Slice]:
    if present := tuple(member for member in members if member is not None):
        yield Members(column, present, as_text=True)
    if None in members:
        yield Members(column, (None,))


def _pieces(cuts: Cuts, plan: LoadPlan) -> Iterator[Slice]:
    """The way that a whole load tells them: a table is asked for each, and a stream's rows go through the choice."""
    if isinstance(plan.source, TableSource):
        return iter(cuts.pieces.values())
    return _paths(cuts.choice, cuts, ())


def _paths(branch: Choice | str | None, cuts: Cuts, passed: tuple[Slice, ...]) -> Iterator[Slice]:
    if isinstance(branch, Choice):
        for test, then in branch.cases:
            yield from _paths(then, cuts, (*passed, test))
            passed = (*passed, Not(test))
        yield from _paths(branch.otherwise, cuts, passed)
    elif branch in cuts.pieces:
        yield And(passed)
