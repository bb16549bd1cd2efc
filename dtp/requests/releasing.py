"""Sets the overall status of requests. Green releases them."""

from collections.abc import Collection, Sequence

from console.errors import RefusedError
from dtp.objects.spec import OBJECT
from dtp.requests.children import RUN_DTPS, catch_up, listed, made_by
from dtp.requests.stores import locked_store, plan_of, prepare, reading
from engine.outcome import Outcome
from engine.partitioned.plan import ObjectPlan
from engine.postgres.session import Session
from engine.requests.plan import Light
from engine.requests.records import Request
from engine.requests.releasing import held_requests, set_overall_status
from engine.sources import Database
from runs import control
from runs.actions import Action, Doing, register
from runs.models import Load, Run
from runs.releasing import RELEASING
from runs.runnables import OVERALL_STATUS, StepPlan


@register
class SetOverallStatus(Action, frozen=True, kw_only=True):
    title = "Set the overall status"

    target: ObjectPlan
    status: Light
    requests: tuple[int, ...] | None = None  # None means all that are held at its turn
    also_red: bool = True

    @property
    def database(self) -> Database:
        return self.target.database

    @property
    def description(self) -> str:
        which = "held requests" if self.also_red else "held requests that are technically green"
        return f"Sets the {which} of {self.target.name} to {self.status}."

    def perform(self, doing: Doing) -> Outcome:
        prepare(self.target, doing.label)
        outcome = doing.once(self._set)
        with reading(self.target) as store:
            assert store
            catch_up(store)
        return outcome

    def _set(self, session: Session) -> Outcome:
        store = locked_store(session, self.target)
        changed = set_overall_status(store, self._takes, self.status)
        released = [request.id for request in changed if request.released]
        said = [f"Released: {listed(released)}."] if released else []
        if self.status == "red" and changed:
            said.append(f"Set to red: {listed([request.id for request in changed])}.")
        held = [request for request in held_requests(store) if self.requests is None or request.id in self.requests]
        warnings = [request.message for request in held[:3] if self.status == "green"]
        return Outcome(summary=" ".join(said) or "No request has changed.", warnings=tuple(warnings))

    def _takes(self, request: Request) -> bool:
        if self.requests is not None:
            return request.id in self.requests
        return self.also_red or (request.technical, request.overall) == ("green", None)


def release_requests(name: str, ids: Collection[int], by: str) -> Run:
    return _start(name, ids, "green", "Release of", by)


def set_red(name: str, ids: Collection[int], by: str) -> Run:
    return _start(name, ids, "red", "Red status for", by)


def overall_status_action(name: str, status: Light, also_red: bool = False) -> Action:
    return SetOverallStatus(target=plan_of(name), status=status, also_red=also_red)


def _start(name: str, ids: Collection[int], status: Light, title: str, by: str) -> Run:
    plan = plan_of(name)
    with reading(plan) as store:
        held = {request.id for request in held_requests(store)} if store else set()
    if not ids:
        raise RefusedError("Choose a request.")
    if not (chosen := sorted(held.intersection(ids))):
        raise RefusedError(f"Request {min(ids)} is not held. To take back one that is released, undo it.")
    return control.start_errand("release", f"{title} {listed(chosen)} of {name}", [_step(plan, chosen, status)], by)


def _step(plan: ObjectPlan, ids: Collection[int], status: Light) -> StepPlan:
    title = f"{'Release in' if status == 'green' else 'Set red in'} {plan.name}"
    return StepPlan(str(plan.id), title, action=SetOverallStatus(target=plan, status=status, requests=tuple(ids)))


def _releasing(loads: Sequence[Load]) -> list[StepPlan]:
    return [_step(plan, ids, "green") for plan, ids in made_by(loads)]


RELEASING[RUN_DTPS] = _releasing
OVERALL_STATUS[OBJECT.name] = overall_status_action
