"""Undoes requests together with the later and the downstream ones, whichever databases they are in."""

from collections import defaultdict, deque
from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass
from uuid import UUID

from console.errors import RefusedError
from console.models import Definition
from dtp.objects.spec import OBJECT, object_plan
from dtp.requests.children import RUN_DTPS, catch_up, listed, made_by
from dtp.requests.stores import locked_store, plan_of, reading
from engine.outcome import Outcome
from engine.partitioned.plan import ObjectPlan
from engine.postgres.session import Session, connect
from engine.requests.records import Request
from engine.requests.undoing import readers_of, refuse_if_lasting, undo, with_later
from engine.sources import Database
from runs import control
from runs.actions import Action, Doing, register
from runs.models import Run
from runs.runnables import StepPlan
from runs.undoing import UNDOING


@dataclass(frozen=True)
class Going:
    plan: ObjectPlan
    requests: list[Request]

    @property
    def object(self) -> str:
        return self.plan.name


@register
class UndoRequests(Action, frozen=True, kw_only=True):
    title = "Undo requests"

    target: ObjectPlan
    requests: tuple[int, ...]
    runs: tuple[int, ...]  # that made them

    @property
    def database(self) -> Database:
        return self.target.database

    @property
    def description(self) -> str:
        return f"{listed(self.requests).capitalize()}, of {listed(self.runs, 'run')}."

    def perform(self, doing: Doing) -> Outcome:
        outcome = doing.once(self._undo)
        with reading(self.target) as store:
            assert store
            catch_up(store, self.runs)
        return outcome

    def _undo(self, session: Session) -> Outcome:
        undone = [request.id for request in undo(locked_store(session, self.target), self.requests)]
        return Outcome(summary=f"Undone: {listed(undone)}." if undone else "They had been undone already.")


def what_goes(name: str, ids: Collection[int]) -> list[Going]:
    """Downstream objects come first."""
    if not (going := _with_downstream([(plan_of(name), ids)])):
        raise RefusedError("There is nothing to undo: a request that has failed or is undone holds no rows.")
    return going


def undo_requests(name: str, ids: Collection[int], by: str) -> Run:
    return control.start_errand("undo", f"Undo of {listed(sorted(ids))} of {name}", _steps(what_goes(name, ids)), by)


def _with_downstream(chosen: Iterable[tuple[ObjectPlan, Collection[int]]]) -> list[Going]:
    found: dict[UUID, Going] = {}
    pending = deque(chosen)
    while pending:
        plan, ids = pending.popleft()
        known = {request.id for request in found[plan.id].requests} if plan.id in found else set()
        with reading(plan) as store:
            if not (store and (requests := with_later(store, {*known, *ids}))):
                continue
            refuse_if_lasting(store, requests)
        found.pop(plan.id, None)  # an object that is reached again lies further downstream
        found[plan.id] = Going(plan, requests)
        if len(requests) > len(known):
            pending += _readers(plan, requests)
    return list(found.values())[::-1]


def _readers(source: ObjectPlan, requests: Sequence[Request]) -> list[tuple[ObjectPlan, Collection[int]]]:
    """Looks in its own database, and in those of the objects that read it."""
    objects = Definition.objects.filter(kind=OBJECT.name)
    databases = [source.database, *(object_plan(each).database for each in objects.filter(uses__key=source.id))]
    ids: defaultdict[UUID, list[int]] = defaultdict(list)
    for database in {database.name: database for database in databases}.values():
        with connect(database) as session:
            for request in readers_of(session, source.id, requests):
                ids[request.object].append(request.id)
    return [(object_plan(each), ids[UUID(str(each.key))]) for each in objects.filter(key__in=ids)]


def _steps(going: Sequence[Going]) -> list[StepPlan]:
    steps = []
    for each in going:
        ids, runs = tuple(it.id for it in each.requests), tuple(dict.fromkeys(it.run for it in each.requests))
        action = UndoRequests(target=each.plan, requests=ids, runs=runs)
        steps.append(StepPlan(str(each.plan.id), f"Undo in {each.object}", action=action))
    return steps


UNDOING[RUN_DTPS] = lambda loads: _steps(_with_downstream(made_by(loads)))
