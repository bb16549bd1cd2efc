"""A DTP's filter: the generated one to view, and the user-defined one to edit."""

import re

from django import forms
from django.conf import settings
from django.http import HttpRequest, HttpResponse
from django.shortcuts import render

from console.choices import chosen_column, lists_choices
from console.errors import RefusedError
from console.overwriting import refuse_if_changed, watch
from console.requests import as_id, posted
from dtp.generation import changing
from dtp.generation.checks import own_filter
from dtp.maintenance.dtp_views import listed_or_404, saved_words
from dtp.maintenance.editing import changed, editing_dtps
from dtp.maintenance.forms import DtpFilterForm
from dtp.objects.criteria_forms import filters_in
from engine import preview
from engine.postgres.predicates import where
from engine.slices import EVERYTHING
from engine.sources import Source
from integrations.members import LABELS, option_of
from integrations.source_spec import source_plan


def dtp_filter(request: HttpRequest, pk: int, dtp_id: int) -> HttpResponse:
    listed = listed_or_404(pk, dtp_id)
    present, data = listed.dtp.present, posted(request)
    form, rows = forms.Form(data), DtpFilterForm.rows(data, DtpFilterForm.rows_name, present.filters)
    watch(form, listed.dtp.filters)
    if form.is_valid() and all(row.is_valid() for row in rows):
        try:
            with editing_dtps(request, pk):
                dtp = listed_or_404(pk, dtp_id).dtp
                refuse_if_changed(form, dtp.filters, dtp.target)
                changing.change_filters(dtp, filters_in(rows))
                dtp.save()
            return changed(request, saved_words(listed.name, dtp))
        except RefusedError as refusal:
            if row := re.match(r"filters\[(\d+)\]", refusal.field):
                rows[int(row[1])].add_error(None, str(refusal))
            else:
                form.add_error(None, str(refusal))
    generated, own = listed.generated_filter(present.settings), own_filter(listed.feed, present.filters)
    parts = [where(part).as_string() for part in (own, generated) if part and part != EVERYTHING]
    context = {
        "listed": listed,
        "rows": rows,
        "form": form,
        "is_generated": generated is not None,
        "is_editable": generated is None or bool(present.filters),
        "obstacle": listed.obstacle(present.settings),
        "sql": " and ".join(parts),
    }
    return render(request, "dtp/maintenance/_filter.html", context)


@lists_choices()
def source_columns(request: HttpRequest) -> list[str]:
    return list(preview.source_columns(_source(request), settings.INBOX))


@lists_choices(LABELS)
def members(request: HttpRequest) -> list[str]:
    column = chosen_column(request)
    found = preview.members(_source(request), settings.INBOX, column, request.POST.get("search", ""))
    return [option_of(member) for member in found]


def _source(request: HttpRequest) -> Source:
    listed = listed_or_404(as_id(request.POST.get("object")) or 0, as_id(request.POST.get("dtp")))
    return source_plan(listed.feed.integration.source)
