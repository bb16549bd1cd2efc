"""What the editor's point of view comes to: the defaults that fill it, and the periods of the source's first rows."""

from django.conf import settings
from django.http import HttpRequest, HttpResponse
from django.shortcuts import render
from django.views.decorators.http import require_POST
from msgspec import structs

from console.errors import EXPLAINED
from engine import preview
from engine.plan import Column
from engine.sample import Sample
from integrations.editor.draft import Draft
from integrations.editor.transform import preview_plan
from integrations.pov.defaults import Circumstances


@require_POST
def pov_state(request: HttpRequest) -> HttpResponse:
    draft = Draft.posted(request.POST)
    pov = draft.form.pov
    context: dict[str, object] = {"is_standard": pov.entered("mode") == "standard", "by": pov.entered("period_by")}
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


def _periods_of_first_rows(draft: Draft) -> Sample:
    plan = preview_plan(draft.form, draft.filtered_source())
    assert plan.pov
    given = [Column(name, name) for name in plan.pov.source_columns]
    found = [Column("Target period", "", value="$PERIOD"), Column("Its year", "", value="$YEAR")]
    target = structs.replace(plan.target, amounts=())
    plan = structs.replace(plan, columns=(*given, *found), target=target, mappings={})
    sample = preview.loaded_sample(plan, settings.INBOX)
    return Sample(sample.columns, [""] * len(sample.columns), list(dict.fromkeys(sample.rows))[:6], sample.problems)
