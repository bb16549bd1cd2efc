"""The pages of DTP templates, and pushing one to its DTPs."""

from dataclasses import dataclass
from typing import Any

import django_tables2 as tables
from django.contrib import messages
from django.db.models import Count, OuterRef, Q, QuerySet, Subquery
from django.http import HttpRequest, HttpResponse
from django.shortcuts import render
from django.urls import reverse
from django_htmx.middleware import HtmxDetails
from msgspec import structs

from console import definitions
from console.errors import RefusedError
from console.history.recording import touch
from console.models import Definition
from console.requests import as_id, posted
from console.responses import go_to
from console.tables import NUMBER, DefinitionFilters, DefinitionTable
from console.views import DefinitionDelete, DefinitionEdit, DefinitionList, definition_or_404
from dtp.generation import changing
from dtp.generation.checks import check_dtps
from dtp.generation.drift import Compared, Drift, drifted_by
from dtp.generation.dtp_templates import TEMPLATE, Template, template_of
from dtp.generation.listing import Listed, listed_dtps
from dtp.generation.settings import KEYS, LABELS, in_words, values_of
from dtp.maintenance.editing import changed
from dtp.maintenance.forms import FolderForm, TemplateForm
from dtp.models import Dtp
from dtp.objects.spec import OBJECT
from engine.tally import counted


@dataclass(frozen=True)
class Pushed:
    """The DTPs of one object that a push would change in the same way."""

    target: Definition
    differences: list[Compared]
    dtps: list[Listed]

    @property
    def has_own_changes(self) -> bool:
        return any("dtp" in each.changes for each in self.differences)


class TemplateTable(DefinitionTable):
    folder = tables.Column("Folder", accessor="body__folder", default="")
    dtps = tables.Column(verbose_name="DTPs", default="0", attrs=NUMBER)


class TemplateFilters(DefinitionFilters):
    searched = ("name", "body__description", "body__folder")


class TemplateList(DefinitionList):
    kind = TEMPLATE
    template_name = "dtp/dtp_templates/list.html"
    table = TemplateTable
    filters = TemplateFilters

    def rows(self) -> QuerySet[Definition]:
        dtps = Dtp.objects.filter(template=OuterRef("pk")).order_by().values("template")
        return super().rows().annotate(dtps=Subquery(dtps.annotate(count=Count("*")).values("count")))


class TemplateEdit(DefinitionEdit[Template]):
    kind = TEMPLATE
    form_class = TemplateForm
    template_name = "dtp/dtp_templates/_edit.html"

    def url_after(self, saved: Definition) -> str:
        if count := sum(user["drifted"] for user in template_facts(saved)["users"]):
            messages.warning(
                self.request, f"Runs still use other settings for {counted(count, 'DTP')}. Choose Push to DTPs."
            )
        return _page_behind(self.request) or saved.get_absolute_url()


class TemplateDelete(DefinitionDelete):
    kind = TEMPLATE

    def consequence(self, definition: Definition) -> str:
        return "No DTP uses it."

    def get(self, request: HttpRequest, pk: int) -> HttpResponse:
        facts = template_facts(definition_or_404(TEMPLATE, pk))
        return render(request, "dtp/dtp_templates/_in_use.html", facts) if facts["users"] else super().get(request, pk)


def detail(request: HttpRequest, pk: int) -> HttpResponse:
    return render(request, "dtp/dtp_templates/detail.html", template_facts(_template_or_404(pk)))


def drifted(request: HttpRequest) -> HttpResponse:
    counts = drifted_by("target")
    objects = [(each, counts[each.pk]) for each in Definition.objects.filter(pk__in=filter(None, counts))]
    return render(request, "dtp/dtp_templates/drifted.html", {"objects": objects})


def push(request: HttpRequest, pk: int) -> HttpResponse:
    """Shows the differences, and then resets the chosen DTPs, unless the template has changed in between."""
    template, problem = _template_or_404(pk), ""
    if request.method == "POST":
        try:
            with definitions.editing():
                count = _push(_template_or_404(pk), request)
            messages.success(request, f'Pushed "{template_of(template).name}" to {counted(count, "DTP")}.')
            return go_to(request, _page_behind(request) or reverse("dtp_templates:detail", args=[pk]))
        except RefusedError as refusal:
            problem = str(refusal)
    context = {"template": template_of(template), "groups": _to_push(template), "problem": problem}
    return render(request, "dtp/dtp_templates/_push.html", context | {"version": _version(template)})


def rename_folder(request: HttpRequest) -> HttpResponse:
    folder = request.GET.get("folder", "")
    form = FolderForm(posted(request), initial={"name": folder})
    if form.is_valid():
        name = form.cleaned_data["name"]
        try:
            with definitions.editing():
                for each in Definition.objects.filter(kind=TEMPLATE.name):
                    if (template := template_of(each)).folder == folder:
                        definitions.save(TEMPLATE, structs.replace(template, folder=name), each)
            return changed(request, f'Renamed the folder to "{name}".' if name else f'Removed the folder "{folder}".')
        except RefusedError as refusal:
            form.add_error("name", str(refusal))
    return render(request, "dtp/dtp_templates/_folder.html", {"form": form})


def template_facts(definition: Definition | None) -> dict[str, Any]:
    template = template_of(definition)
    values = values_of(template)
    users = Dtp.objects.filter(template=definition).order_by("target__name").values("target", "target__name")
    return {
        "template": template,
        "template_id": definition.pk if definition else 0,
        "settings": [(LABELS[key], in_words(key, values[key])) for key in KEYS],
        "users": (found := list(users.annotate(dtps=Count("pk"), drifted=Count("pk", filter=~Q(settings=values))))),
        "can_push": any(each["drifted"] for each in found),
    }


def _push(template: Definition | None, request: HttpRequest) -> int:
    if request.POST.get("version") != _version(template):
        raise RefusedError("The template has just been changed. Look at the differences again.")
    chosen = Dtp.objects.filter(template=template, pk__in=filter(None, map(as_id, request.POST.getlist("dtps"))))
    if not (dtps := list(chosen.select_related("template"))):
        raise RefusedError("Tick at least one DTP.")
    for dtp in dtps:
        changing.reset(dtp)
    targets = Definition.objects.filter(pk__in={dtp.target_id for dtp in dtps})
    for target in targets:
        touch(target.pk)
    changing.store(dtps)
    for target in targets:
        with definitions.about(str(target)):
            check_dtps(target.pk, definitions.read(OBJECT, target))
    return len(dtps)


def _to_push(template: Definition | None) -> list[Pushed]:
    drift, groups = Drift(), dict[tuple[int, str], Pushed]()
    users = Dtp.objects.filter(template=template).exclude(settings=values_of(template_of(template)))
    for target in Definition.objects.filter(pk__in=users.values("target")):
        for each in listed_dtps(target.pk, definitions.read(OBJECT, target)):
            if each.dtp.template == template and (differences := drift.differences(each.dtp)):
                groups.setdefault((target.pk, _outline(differences)), Pushed(target, differences, [])).dtps.append(each)
    return list(groups.values())


def _outline(differences: list[Compared]) -> str:
    """The values and who changed them, but not when."""
    return repr([(it.key, it.dtp, [(side, by and by.by) for side, by in it.changes.items()]) for it in differences])


def _version(template: Definition | None) -> str:
    return template.updated_at.isoformat() if template else ""


def _template_or_404(pk: int) -> Definition | None:
    """Standard is number 0."""
    return definition_or_404(TEMPLATE, pk) if pk else None


def _page_behind(request: HttpRequest) -> str | None:
    """The maintenance screen, if the dialog was opened there."""
    page = HtmxDetails(request).current_url_abs_path or ""
    is_own = page.startswith((reverse("dtp_templates:list"), "//")) or not page.startswith("/")
    return None if is_own else page
