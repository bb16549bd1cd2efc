"""What the maintenance screen does to the ticked DTPs, or to one."""

from collections.abc import Callable
from functools import wraps

from django.contrib import messages
from django.db.models import QuerySet
from django.http import Http404, HttpRequest, HttpResponse
from django.shortcuts import redirect, render
from django.urls import reverse
from django.views.decorators.http import require_POST

from console import definitions
from console.errors import RefusedError
from console.forms import show_refusal
from console.history.recording import touch
from console.overwriting import refuse_if_changed, watch
from console.requests import as_id, posted
from console.views import definition_or_404
from dtp.generation import changing
from dtp.generation.choice import Choice
from dtp.generation.drift import Drift
from dtp.generation.dtp_templates import TEMPLATE, template_of
from dtp.generation.entries_in_files import check_count
from dtp.generation.listing import Listed, listed_dtps
from dtp.maintenance.editing import changed, editing_dtps, ticked_rows
from dtp.maintenance.forms import SettingsForm
from dtp.models import Dtp, Generation
from dtp.objects.spec import OBJECT, PartitionedObject
from engine.tally import counted
from runs.runnables import ONLY


def _at_once(act: Callable[[HttpRequest, int, PartitionedObject], str]) -> Callable[..., HttpResponse]:
    """An action without a dialog. It says what it did."""

    @require_POST
    @wraps(act)
    def view(request: HttpRequest, pk: int) -> HttpResponse:
        try:
            with editing_dtps(request, pk) as target:
                done = act(request, pk, target)
        except RefusedError as refusal:
            return changed(request, f"{refusal} Nothing was changed.", messages.ERROR)
        return changed(request, done)

    return view


@_at_once
def assign(request: HttpRequest, pk: int, target: PartitionedObject) -> str:
    template_id = as_id(request.POST.get("template"))
    template = definition_or_404(TEMPLATE, template_id) if template_id else None
    name = template_of(template).name
    sources, partitions = {each.id for each in target.dtps}, {each.id for each in target.planned_partitions()}
    cells = dict.fromkeys((row.source, row.partition) for row in ticked_rows(request))
    if not cells:
        raise RefusedError(f'Tick the partitions that are to get a DTP from "{name}".')
    if not all(source in sources and partition in partitions for source, partition in cells):
        raise RefusedError("One of these partitions or sources has just been removed.")
    dtps = Dtp.objects.filter(target=pk)
    having = set(dtps.filter(template=template, filters=[]).values_list("source", "partition"))
    added = [
        changing.assign(Dtp(target_id=pk, source=source, partition=partition), template)
        for source, partition in cells
        if (source, partition) not in having
    ]
    if not added:
        raise RefusedError(f'{"Each has" if len(cells) > 1 else "It has"} a DTP from "{name}" already.')
    check_count(dtps.count() + len(added))
    changing.store(added)
    return f'Added {counted(len(added), "DTP")} from "{name}". Generate {"them" if added[1:] else "it"} next.'


@_at_once
def generate(request: HttpRequest, pk: int, target: PartitionedObject) -> str:
    chosen = _ticked(request, pk) if ticked_rows(request) else Dtp.objects.filter(target=pk)
    if not (dtps := [each for each in chosen if each.status != Generation.GREEN]):
        raise RefusedError("No DTP waits to be generated" + " among the ticked ones" * bool(ticked_rows(request)) + ".")
    for dtp in dtps:
        changing.generate(dtp)
    changing.store(dtps)
    return f"Generated {counted(len(dtps), 'DTP')}."


@_at_once
def reset(request: HttpRequest, pk: int, target: PartitionedObject) -> str:
    if not (dtps := list(filter(Drift().has_drifted, _ticked(request, pk)))):
        raise RefusedError("None of the ticked DTPs differs from its template.")
    for dtp in dtps:
        changing.reset(dtp)
    changing.store(dtps)
    return f"Reset {counted(len(dtps), 'DTP')} to {'their templates' if dtps[1:] else 'its template'}."


@require_POST
def remove(request: HttpRequest, pk: int) -> HttpResponse:
    """Asks first."""
    target = definitions.read(OBJECT, definition_or_404(OBJECT, pk))
    ids = {row.dtp for row in ticked_rows(request)}
    if not (going := [each for each in listed_dtps(pk, target) if each.dtp.pk in ids]):
        return changed(request, "Tick the DTPs to remove.", messages.ERROR)
    if "confirmed" not in request.POST:
        return render(request, "dtp/maintenance/_remove.html", {"going": going})
    with definitions.editing():
        touch(pk)
        _ticked(request, pk).delete()
    return changed(request, f"Removed {counted(len(going), 'DTP')}.")


@require_POST
def run(request: HttpRequest, pk: int) -> HttpResponse:
    """Leads to the run dialog, for the ticked DTPs or for all."""
    ids = list(_ticked(request, pk).values_list("pk", flat=True))
    if ticked_rows(request) and not ids:
        return changed(request, "The ticked partitions have no DTP to run.", messages.ERROR)
    return redirect(reverse("runs:start", args=[pk], query={ONLY: str(Choice.of(ids))} if ids else None))


def edit(request: HttpRequest, pk: int, dtp_id: int) -> HttpResponse:
    listed = listed_or_404(pk, dtp_id)
    form = SettingsForm(posted(request), initial=listed.dtp.settings)
    watch(form, listed.dtp.settings)
    if form.is_valid():
        try:
            with editing_dtps(request, pk):
                dtp = listed_or_404(pk, dtp_id).dtp
                refuse_if_changed(form, dtp.settings, dtp.target)
                changing.change_settings(dtp, form.values())
                dtp.save()
            return changed(request, saved_words(listed.name, dtp))
        except RefusedError as refusal:
            show_refusal(form, refusal)
    return render(request, "dtp/maintenance/_edit.html", {"form": form, "listed": listed})


def listed_or_404(pk: int, dtp_id: int | None) -> Listed:
    target = definitions.read(OBJECT, definition_or_404(OBJECT, pk))
    if not (found := next((each for each in listed_dtps(pk, target) if each.dtp.pk == dtp_id), None)):
        raise Http404
    return found


def saved_words(name: str, dtp: Dtp) -> str:
    return f"Saved the DTP {name}." + " Generate it, so that runs use the change." * (dtp.status != Generation.GREEN)


def _ticked(request: HttpRequest, pk: int) -> QuerySet[Dtp]:
    ids = [row.dtp for row in ticked_rows(request) if row.dtp]
    return Dtp.objects.filter(target=pk, pk__in=ids).select_related("template")
