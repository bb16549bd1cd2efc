"""The dialogs that add, change and remove an open batch's expected files."""

from collections.abc import Callable

import msgspec
from django.http import Http404, HttpRequest, HttpResponse
from django.shortcuts import render
from django.utils import timezone

from batches.open.forms import ExpectedForm
from batches.open.spec import Expected
from batches.open.views import changed, open_batch_or_404
from batches.spec import BATCH, Batch
from console import definitions
from console.errors import RefusedError
from console.forms import show_refusal
from console.models import Definition
from console.overwriting import refuse_if_changed, watch
from runs.schedules.timing import checked, next_turns


def edit(request: HttpRequest, pk: int, number: int | None = None) -> HttpResponse:
    definition, batch = open_batch_or_404(pk)
    if number is not None and number >= len(batch.expected):
        raise Http404
    old = None if number is None else batch.expected[number]
    initial = {"file": old.file, **msgspec.to_builtins(checked(old.by))} if old else {}
    form = ExpectedForm(request.POST) if request.method == "POST" else ExpectedForm(initial=initial)
    watch(form, old)
    try:
        refuse_if_changed(form, old, definition)  # its number may by now be another's
        if "remove" in request.POST:
            _change(definition, lambda expected: [each for each in expected if each != old])
            return changed()
        if form.is_valid():
            new = _entered(form)
            _change(definition, lambda expected: [new if it == old else it for it in expected] + [new] * (not old))
            return changed()
    except RefusedError as refusal:
        show_refusal(form, RefusedError(str(refusal).replace("This schedule", "This deadline"), refusal.field))
    return render(request, "batches/open/_expected_form.html", {"form": form, "old": old})


def _entered(form: ExpectedForm) -> Expected:
    if not next_turns(timing := form.timing(), timezone.now(), 1):
        raise RefusedError("No deadline is left from now on.", "date" if timing.date else "until")
    return Expected(file=form.cleaned_data["file"], by=timing)


def _change(definition: Definition, edit: Callable[[tuple[Expected, ...]], list[Expected]]) -> None:
    def edited(batch: Batch) -> Batch:
        expected = msgspec.to_builtins(list(dict.fromkeys(edit(batch.expected))))
        return definitions.parse(BATCH, msgspec.to_builtins(batch) | {"expected": expected})

    definitions.change(BATCH, definition, edited)
