"""Finds and starts what a call names, within the caller's rights."""

import re
from collections.abc import Mapping
from dataclasses import asdict, dataclass

from django.db import transaction
from django.http import Http404
from ninja.errors import HttpError

from api.models import IdempotencyKey
from connections.granted_files import check_may_use
from connections.inbox import check_names
from console.access.rights import Rights
from console.errors import RefusedError
from console.models import Definition
from integrations.children.alone import find_child, start_alone
from integrations.children.slices import FILES
from integrations.spec import INTEGRATION
from runs import control
from runs.given_variables import check_may_give
from runs.models import Run
from runs.runnables import HIDDEN, circumstances, runnable
from runs.visibility import sees_children, visible_runs


@dataclass(frozen=True)
class Order:
    kind: str
    name: str
    variables: Mapping[str, str]
    file: str | None = None


def caller(rights: Rights) -> str:
    return f"{rights.user.username} (API)"


def find_run(rights: Rights, run_id: int) -> Run:
    if run := visible_runs(rights).filter(pk=run_id).first():
        return run
    raise Http404(f"There is no run {run_id}.")


def find_definition(rights: Rights, kind: str, name: str) -> Definition:
    """In any letter case, if that leaves no doubt. One that is not granted is as if it did not exist."""
    found = list(rights.definitions.filter(kind=kind, name__iexact=name)) if "\0" not in kind + name else []
    found = [each for each in found if each.name == name] or found
    if len(found) > 1:
        raise RefusedError(f'"{name}" could be {" or ".join(each.name for each in found)}. Spell it exactly.')
    if not found:
        raise Http404(f'There is no {kind} named "{name}".')
    return found[0]


def start_once(rights: Rights, order: Order, key: str | None) -> tuple[Run, bool]:
    """Also says whether the run is new. A second call with the key waits for the first, and gets its run."""
    rights.check_may_run()
    texts = (key or "", order.kind, order.name, order.file or "", *order.variables, *order.variables.values())
    if re.search("[\0\ud800-\udfff]", "".join(texts)):
        raise RefusedError("A value holds a NUL character, or is not valid Unicode.")
    if not key:
        return _start(rights, order), True
    with transaction.atomic():
        known, is_new = IdempotencyKey.objects.get_or_create(
            user=rights.user, key=key, defaults={"request": asdict(order)}
        )
        if known.request != asdict(order):
            raise HttpError(409, f"This idempotency key has started run {known.run_id}, which was a different request.")
        if is_new:
            known.run = _start(rights, order)
            known.save()
        return find_run(rights, known.run_id or 0), is_new


def _start(rights: Rights, order: Order) -> Run:
    kind, variables = runnable(order.kind).kind.name, {name.upper(): it for name, it in order.variables.items()}
    if hidden := [name for name in variables if name.startswith(HIDDEN)]:
        raise RefusedError(f'"{hidden[0]}" is not a variable.')
    if order.file:
        if kind != INTEGRATION.name:
            raise RefusedError("Only an integration can be given a file.")
        check_names(order.file)
        check_may_use(rights, order.file)
        variables[FILES] = order.file
    try:
        name = find_definition(rights, kind, order.name).name
    except Http404:
        child = find_child(order.name) if kind == INTEGRATION.name else None
        if not (child and sees_children(rights, child.load.listing)):
            raise
        return start_alone(child, variables, caller(rights))
    what = runnable(kind)
    check_may_give(rights, what.asked(name, circumstances(rights.user.pk)), what.defaults(name), variables)
    return control.start(kind, name, variables, caller(rights), rights.user.pk)
