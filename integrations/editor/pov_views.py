"""What the editor's point of view comes to: the defaults that fill it, and the periods of the source's first rows."""

from django.conf import settings
from django.http import HttpRequest, HttpResponse
from django.shortcuts import render
from django.utils import timezone
from django.views.decorators.http import require_POST
from django_htmx.http import trigger_client_event
from msgspec import structs

from console import definitions
from console.errors import EXPLAINED, RefusedError
from console.kinds import KINDS
from engine import preview
from engine.plan import Column
from engine.sample import Sample
from integrations.editor.draft import Draft
from integrations.editor.transform import preview_plan
from integrations.pov import fiscal_year
from integrations.pov.calendar import Calendar
from integrations.pov.defaults import Circumstances


@require_POST
def pov_state(request: HttpRequest) -> HttpResponse:
    draft = Draft.posted(request.POST)
    pov = draft.form.pov
    context: dict[str, object] = {"is_standard": pov.entered("mode") == "standard", "by": pov.entered("period_by")}
    context["unknown"] = _unknown(request)
    if (context["is_standard"] or context["by"] or pov.entered("location")) and not Calendar.read().entries:
        context["years"] = [each.year for each in fiscal_year.first_years(timezone.localdate())]
    try:
        if context["is_standard"]:
            circumstances = Circumstances.now(request.user.pk)
            open_parts = [part for part in ("location", "category") if not pov.entered(part)]
            context["defaults"] = {part: circumstances.default(part, pov.entered("application")) for part in open_parts}
        if draft.form.source.is_chosen and any(
            pov.source_data()[key] for key in ("period_column", "period_code_column")
        ):
            context["sample"] = _periods_of_first_rows(draft)
    except EXPLAINED as error:
        context["problem"] = str(error)
    return render(request, "integrations/editor/_pov_state.html", context)


@require_POST
def add_to_pov(request: HttpRequest) -> HttpResponse:
    """Adds the location or category that has been typed, or a first calendar, so that the editor need not be left."""
    try:
        with definitions.editing():
            if request.POST.get("adds") != "calendar":
                for kind, name in _unknown(request).items():
                    definitions.save(KINDS[kind], definitions.parse(KINDS[kind], {"name": name}))
            elif not Calendar.read().entries:
                for year in fiscal_year.first_years(timezone.localdate()):
                    fiscal_year.generate(year)
    except RefusedError as refusal:
        return render(request, "integrations/editor/_pov_state.html", {"problem": str(refusal)})
    return trigger_client_event(pov_state(request), "povchange")


def _unknown(request: HttpRequest) -> dict[str, str]:
    typed = {kind: request.POST.get(kind, "") for kind in ("location", "category")}
    return {kind: name for kind, name in typed.items() if name and name not in definitions.names(KINDS[kind])}


def _periods_of_first_rows(draft: Draft) -> Sample:
    plan = preview_plan(draft.form, draft.filtered_source())
    assert plan.pov
    given = [Column(name, name) for name in plan.pov.source_columns]
    found = [Column("Target period", "", value="$PERIOD"), Column("Its year", "", value="$YEAR")]
    target = structs.replace(plan.target, amounts=())
    plan = structs.replace(plan, columns=(*given, *found), target=target, mappings={})
    sample = preview.loaded_sample(plan, settings.INBOX)
    return Sample(sample.columns, [""] * len(sample.columns), list(dict.fromkeys(sample.rows))[:6], sample.problems)
