"""The wizard: structure, kind, partitions, and a last look at the SQL."""

from typing import Any, ClassVar

import msgspec
from django.conf import settings
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect, render
from django.urls import reverse
from django.views import View
from msgspec import structs

from console import definitions
from console.errors import EXPLAINED, RefusedError
from console.forms import show_refusal
from console.models import Definition
from dtp.objects.first_dtps import FirstDtpsForm
from dtp.objects.spec import OBJECT, ObjectColumn, PartitionedObject, check_roles, checked
from dtp.objects.storing import LOOK_SECONDS, build
from dtp.objects.subjects import Draft
from dtp.objects.wizard_forms import KindForm, SourceChoice, StructureForm
from engine import preview
from engine.errors import TransientError
from engine.partitioned.building import rehearse
from engine.postgres.session import connect
from engine.sources import TableSource
from engine.types import ColumnType
from integrations.editor.columns import TYPES
from integrations.source_spec import Source, source_plan

STEPS = {"structure": "Structure", "kind": "Kind", "partitions": "Partitions", "review": "Review"}


def begin(request: HttpRequest, pk: int = 0) -> HttpResponse:
    """The address may name a source, as the first step's fields do."""
    return redirect(reverse("partitioned_objects:wizard_structure", args=[Draft.new_token(pk)], query=request.GET))


class Step(View):
    step: ClassVar[str]

    def dispatch(self, request: HttpRequest, *args: Any, **kwargs: Any) -> Any:
        self.draft = Draft(request, kwargs["token"])
        if self.step not in (open_steps := self._open_steps()):
            return redirect(self.draft.url_of(open_steps[-1]))
        return super().dispatch(request)

    def show(self, **context: Any) -> HttpResponse:
        draft, open_steps = self.draft, self._open_steps()
        steps = [(title, key in open_steps and draft.url_of(key), key == self.step) for key, title in STEPS.items()]
        context |= {"subject": draft, "object": draft.spec, "definition": draft.definition, "steps": steps}
        return render(self.request, f"dtp/objects/wizard/{self.step}.html", context)

    def submitted(self, form: StructureForm | KindForm, following: str) -> HttpResponse | None:
        if not form.is_valid():
            return None
        try:
            self.draft.spec = form.edited()
        except RefusedError as refusal:
            show_refusal(form, refusal)
            return None
        self.draft.keep()
        return redirect(self.draft.url_of(following))

    def _open_steps(self) -> list[str]:
        if not self.draft.spec.columns:
            return ["structure"]
        try:
            check_roles(self.draft.spec)
        except RefusedError:
            return ["structure", "kind"]
        return list(STEPS)


class StructureStep(Step):
    step = "structure"

    def get(self, request: HttpRequest) -> HttpResponse:
        draft = self.draft
        form = StructureForm(None, draft.spec, draft.definition)
        is_given = "source-table" in request.GET and not draft.spec.columns
        source = SourceChoice(request.GET if is_given else None, draft.source)
        return self.show(form=form, source=source, types=TYPES, **self._columns(form, source, takes=is_given))

    def post(self, request: HttpRequest) -> HttpResponse:
        draft, source = self.draft, SourceChoice(request.POST, self.draft.source)
        form = StructureForm(request.POST, draft.spec, draft.definition)
        if takes := request.POST.get("take"):
            columns = self._columns(form, source, takes=takes == "asked" or source.is_made)
            return render(request, "dtp/objects/wizard/_columns.html", columns)
        if not draft.definition:
            try:
                draft.source = source.chosen()
            except RefusedError:  # the structure needs no source
                draft.source = None
            if not draft.spec.columns:
                form.spec = self._with_likely_roles(form)
        shown = {"form": form, "source": source, "types": TYPES} | self._columns(form, source, takes=False)
        return self.submitted(form, "kind") or self.show(**shown)

    def _columns(self, form: StructureForm, choice: SourceChoice, takes: bool) -> dict[str, Any]:
        """Those that are listed stay as they are, unless only a source that was chosen before had them."""
        before = self.request.POST.getlist("taken")
        unchanged = {"columns": form.columns, "taken": before}
        if not takes:
            return unchanged
        try:
            found = preview.source_columns(source_plan(choice.chosen()), settings.INBOX)
        except EXPLAINED as error:
            return unchanged | {"problem": str(error)}
        kept = {column.name: column for column in form.columns if column.name in found or column.name not in before}
        taken = {name: ObjectColumn(name=name, type=_declared(it)) for name, it in found.items() if name not in kept}
        return {"columns": [*kept.values(), *taken.values()], "taken": [*(it for it in before if it in kept), *taken]}

    def _with_likely_roles(self, form: StructureForm) -> PartitionedObject:
        try:
            key = _primary_key(self.draft.source) if self.draft.source else ()
        except EXPLAINED:
            key = ()
        amounts = tuple(c.name for c in form.columns if (c.type or "").startswith("decimal") and c.name not in key)
        return structs.replace(form.spec, key=key, amounts=amounts)


class KindStep(Step):
    step = "kind"

    def get(self, request: HttpRequest) -> HttpResponse:
        return self.show(form=KindForm(None, self.draft.spec))

    def post(self, request: HttpRequest) -> HttpResponse:
        form = KindForm(request.POST, self.draft.spec)
        return self.submitted(form, "partitions") or self.show(form=form)


class PartitionsStep(Step):
    step = "partitions"

    def get(self, request: HttpRequest) -> HttpResponse:
        rows = [(each, None) for each in self.draft.spec.partitions]
        try:
            checked(self.draft.spec, None)
        except RefusedError as refusal:
            return self.show(partitions=rows, problem=str(refusal))
        return self.show(partitions=rows)


class ReviewStep(Step):
    step = "review"

    def get(self, request: HttpRequest) -> HttpResponse:
        return self.show(**self._outlook(), form=self._form(None))

    def post(self, request: HttpRequest) -> HttpResponse:
        form = self._form(request.POST)
        if "problem" in (outlook := self._outlook()) or (form and not form.is_valid()):
            return self.show(**outlook, form=form)
        try:
            saved = form.save() if form else self._save()
        except RefusedError as refusal:
            return self.show(**outlook, form=form, refusal=str(refusal))
        self.draft.forget()
        following = " Preview and run loads it." if form and form.cleaned_data["template"] else ""
        run = build(request, saved, f"Saved the {saved}. Reports can query {self.draft.spec.table}.{following}")
        return redirect(run or saved)

    def _form(self, data: Any) -> FirstDtpsForm | None:
        draft = self.draft
        return FirstDtpsForm(data, draft.spec, draft.source) if draft.source and not draft.definition else None

    def _outlook(self) -> dict[str, str]:
        draft = self.draft
        try:
            plan = checked(draft.spec, None).plan(draft.id)
            with connect(plan.database) as session, session.transaction():
                session.limit_statements(LOOK_SECONDS)
                text = rehearse(session, plan)
        except TransientError as error:
            return {"doubt": str(error)}
        except EXPLAINED as error:
            return {"problem": str(error)}
        return {"sql": text if draft.definition else text.replace(f"object_{draft.id.hex}_", "object_…_")}

    def _save(self) -> Definition:
        draft = self.draft

        def edited(stored: PartitionedObject) -> PartitionedObject:
            if stored.revision != draft.spec.revision:
                raise RefusedError("Someone has changed the object since this wizard began. Cancel, and edit it again.")
            return structs.replace(draft.spec, dtps=stored.dtps)

        if draft.definition:
            return definitions.change(OBJECT, draft.definition, edited)
        return definitions.save(OBJECT, definitions.parse(OBJECT, msgspec.to_builtins(draft.spec)))


def _declared(found: str) -> str:
    """A file's columns come with a declared type, and a table's with PostgreSQL's."""
    try:
        return ColumnType.declared(found).nearest_declared
    except ValueError:
        return ColumnType.from_sql(found).nearest_declared


def _primary_key(source: Source) -> tuple[str, ...]:
    plan = source_plan(source)
    found = preview.target_columns(plan.database, plan.table) if isinstance(plan, TableSource) else None
    return found.primary_key if found else ()
