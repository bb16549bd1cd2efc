"""Work that moves an object's rows, as runs: it may take longer than any page can wait."""

from typing import ClassVar
from uuid import UUID

from dtp.objects.header import links_to
from engine.outcome import Outcome
from engine.partitioned import archiving
from engine.partitioned.building import ensure
from engine.partitioned.criteria import Criteria
from engine.partitioned.plan import ObjectPlan
from engine.partitioned.storage import lock, try_lock
from engine.postgres.session import Session
from engine.slices import Slice
from engine.sources import Database
from engine.tally import counted
from runs import control
from runs.actions import Action, Doing, register
from runs.models import Run
from runs.runnables import StepPlan


def wait_for_turn(session: Session, target: ObjectPlan, doing: Doing) -> None:
    if not try_lock(session, target.id):
        doing.log(f'Waiting for another load, release, undo or change of "{target.name}" to finish.')
        lock(session, target.id)


class _Moving(Action, frozen=True, kw_only=True):
    tab: ClassVar[str]

    target: ObjectPlan

    @property
    def database(self) -> Database:
        return self.target.database

    @classmethod
    def links(cls, name: str, has_rejected: bool) -> list[tuple[str, str]]:
        return links_to(name, cls.tab)

    def start(self, by: str) -> Run:
        step = StepPlan(str(self.target.id), self.description.removesuffix(".")[:200], action=self)
        return control.start_errand("maintenance", f"{self.title} of {self.target.name}", [step], by)

    def perform(self, doing: Doing) -> Outcome:
        def work(session: Session) -> Outcome:
            wait_for_turn(session, self.target, doing)
            ensure(session, self.target)
            return Outcome(summary=self.move(session))

        return doing.once(work)

    def move(self, session: Session) -> str:
        """Once the storage is in line. Says what was done."""
        raise NotImplementedError


@register
class ChangeStorage(_Moving, frozen=True, kw_only=True):
    title, tab = "Storage change", "partitions"

    @property
    def description(self) -> str:
        return f"Bring the storage of {self.target.name} in line with its definition."

    def move(self, session: Session) -> str:
        return f"The storage is in line, with {counted(len(self.target.partitions), 'partition')}."


@register
class ArchiveRows(_Moving, frozen=True, kw_only=True):
    title, tab = "Archiving", "archive"

    slice: Slice
    by: str

    @property
    def criteria(self) -> Criteria:
        return Criteria.of(self.slice, self.target.structure.columns)

    @property
    def description(self) -> str:
        return f"Archive the rows where {self.criteria.words}."

    def move(self, session: Session) -> str:
        return f"Moved {counted(archiving.archive(session, self.target, self.criteria, self.by))} to the archive."


@register
class RestoreRows(_Moving, frozen=True, kw_only=True):
    title, tab = "Restoring", "archive"

    slice_id: UUID

    @property
    def description(self) -> str:
        return "Restore a slice from the archive."

    def move(self, session: Session) -> str:
        return f"Moved {counted(archiving.restore(session, self.target, self.slice_id))} back from the archive."
