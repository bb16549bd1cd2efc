"""Shows requests as the child loads of the runs that made them."""

from collections import defaultdict
from collections.abc import Collection, Sequence

import msgspec
from django.db.models import Q
from django.utils import timezone

from console.models import Definition
from console.statuses import Status, derived
from dtp.objects.spec import OBJECT, object_plan
from engine.outcome import ChildOutcome, Outcome
from engine.partitioned.plan import ObjectPlan
from engine.requests.records import Request
from engine.requests.store import Store
from engine.tally import Tally, abridged, counted, total
from runs import separate_children
from runs.models import Load, Run
from runs.tree import advance

RUN_DTPS = "RunDtps"  # the name of the action
_LISTED = 12


def child_of(id_: str, name: str, requests: Sequence[Request], warning: str = "") -> ChildOutcome:
    """From what a DTP has made in all tries of a run, oldest first."""
    if not requests:
        status = Status.WARNING if warning else Status.SUCCEEDED
        return ChildOutcome(id_, name, status, warning or "It had no rows to post.", Tally())
    last = requests[-1]
    telling = [request for request in requests if request.problem][:1] or ([last] if last.kind == "full" else requests)
    status = derived([*map(_status, telling), *[Status.WARNING] * bool(warning)])
    message = " ".join([*(request.message for request in telling[-3:]), warning]).strip()
    ids = tuple(request.id for request in requests if not request.problem)
    return ChildOutcome(id_, name, status, message, total(request.tally for request in telling), ids)


def outcome_of(children: Sequence[ChildOutcome]) -> Outcome:
    rows = sum(child.tally.loaded for child in children if child.status != Status.FAILED)
    status = derived(child.status for child in children)
    summary = f"{counted(len(children), 'DTP')} loaded {counted(rows)}."
    if status != Status.SUCCEEDED:
        first, *others = [child for child in children if child.status == status]
        summary = f"{first.name}: {first.message}"
        summary += f" {counted(len(others), 'other DTP')} with the status {status}." * bool(others)
        if status == Status.FAILED and (sound := len(children) - len(others) - 1):
            summary += f" {counted(sound, 'DTP')} did not fail, and loaded {counted(rows)}."
    return Outcome(rows, summary=summary, children=tuple(children))


def listed(ids: Sequence[int], noun: str = "request") -> str:
    return f"{noun}{'s' * (len(ids) != 1)} {abridged(ids, _LISTED)}"


def made_by(loads: Sequence[Load]) -> list[tuple[ObjectPlan, list[int]]]:
    """Their requests, by object. One that has been deleted has none."""
    ids: defaultdict[str, list[int]] = defaultdict(list)
    for load in loads:
        ids[load.sealed_plan["object"]] += _requests_of(load)
    objects = {str(each.key): each for each in Definition.objects.filter(kind=OBJECT.name, key__in=ids)}
    return [(object_plan(objects[key]), own) for key, own in ids.items() if key in objects]


def catch_up(store: Store, runs: Collection[int] = ()) -> None:
    """Brings these runs, and all that show held requests of the object, into line with what its database says."""
    of_object = Load.objects.filter(action=RUN_DTPS, sealed_plan__object=str(store.storage.id))
    behind = of_object.filter(Q(step__run__in=runs) | Q(children__status=Status.HELD))
    for load_id, run_id in behind.values_list("pk", "step__run").distinct():
        with Run.locked(run_id) as run:
            load = Load.objects.select_related("step").defer("sealed_plan").get(pk=load_id)
            if not load.step.is_active and (before := load.published or load.published_part):
                _show_anew(load, before, store.requests("id = any({ids}) order by id", ids=_requests_of(load)))
                advance(run)


def _requests_of(load: Load) -> list[int]:
    outcome = load.published or load.published_part or Outcome()
    return [id_ for child in outcome.children for id_ in child.requests]


def _show_anew(load: Load, before: Outcome, requests: Sequence[Request]) -> None:
    children = [
        child_of(child.id, child.name, own)
        if child.status != Status.FAILED and (own := [it for it in requests if it.id in child.requests])
        else child
        for child in before.children
    ]
    outcome = outcome_of(children)
    setattr(load, "outcome" if load.outcome else "partial", msgspec.to_builtins(outcome))
    if requests and all(request.undone for request in requests):
        load.undone_at = load.undone_at or timezone.now()
    load.save(update_fields=["outcome", "partial", "undone_at"])
    load.step.move_to(separate_children.show(load, children), str(outcome))


def _status(request: Request) -> str:
    """A run that had ended well stays so when it is undone."""
    return msgspec.structs.replace(request, undone=None).status if request.released else request.status
