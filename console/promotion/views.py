"""Export and import. The browser keeps the file, and sends it again with each choice."""

from django import forms
from django.contrib import messages
from django.http import HttpRequest, HttpResponse
from django.shortcuts import render
from django.urls import reverse
from django.utils.http import content_disposition_header
from django.views.decorators.http import require_POST

from console import definitions, definitions_file
from console.errors import RefusedError
from console.forms import MultiPicker
from console.history.views import shown
from console.models import Definition
from console.promotion.promoting import promote, rehearse, seen_in, usual_choice, with_dependencies
from console.responses import go_to


class ExportForm(forms.Form):
    chosen = forms.ModelMultipleChoiceField(
        Definition.objects.defer("body"), label="Definitions", required=False, widget=MultiPicker("All of them")
    )

    def definitions(self) -> list[Definition]:
        chosen = self.cleaned_data["chosen"] if self.is_valid() else []
        return with_dependencies(chosen) if chosen else []


def page(request: HttpRequest) -> HttpResponse:
    form = ExportForm(request.GET)
    return render(request, "console/promotion/page.html", {"form": form, "included": form.definitions()})


def export(request: HttpRequest) -> HttpResponse:
    form = ExportForm(request.GET)
    if not form.is_valid():
        messages.error(request, "A chosen definition has been deleted. Choose again.")
        return go_to(request, reverse("promotion:page"))
    disposition = content_disposition_header(True, "definitions.yaml")
    text = definitions_file.export(form.definitions() or None)
    return HttpResponse(text, content_type="application/yaml", headers={"Content-Disposition": disposition})


@require_POST
def import_file(request: HttpRequest) -> HttpResponse:
    try:
        if not (file := request.FILES.get("file")):
            raise RefusedError("Choose a file.")
        if not (specs := definitions_file.read(file.read(definitions_file.MAX_BYTES + 1))):
            raise RefusedError("The file holds no definitions.")
    except RefusedError as refusal:
        return render(request, "console/promotion/_arrivals.html", {"problem": str(refusal)})
    is_choosing = "seen" in request.POST
    chosen = set(request.POST.getlist("chosen")) if is_choosing else usual_choice(specs)
    is_confirmed = "confirmed" in request.POST
    with definitions.editing():
        if is_confirmed and (count := promote(specs, chosen, request.POST.get("seen", ""))) is not None:
            messages.success(request, f"Imported the file. Definitions added or changed: {count:,}.")
            return go_to(request, reverse("history:list"))
        arrivals, problem = rehearse(specs, chosen)
    notice = "Some of these were changed here after you looked, so nothing was imported. Look again."
    context = {
        "arrivals": [(each, shown(each.before, each.after)) for each in arrivals if not each.is_same],
        "same": [each for each in arrivals if each.is_same],
        "problem": problem,
        "notice": notice if is_confirmed and not problem else "",
        "seen": seen_in({each.subject: each.before for each in arrivals}),
    }
    return render(request, "console/promotion/_arrivals.html", context)
