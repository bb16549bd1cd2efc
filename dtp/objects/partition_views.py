"""An object's partitions, and the dialogs that change them. The wizard uses the same dialogs."""

from decimal import Decimal
from typing import Any, ClassVar

import msgspec
from django import forms
from django.http import Http404, HttpRequest, HttpResponse
from django.shortcuts import redirect, render
from django.views import View
from django.views.decorators.http import require_POST
from msgspec import structs

from console.errors import EXPLAINED, RefusedError
from console.overwriting import refuse_if_changed, watch
from console.responses import go_to
from console.views import definition_or_404
from dtp.objects import partition_edits, storing
from dtp.objects.criteria_forms import NameForm, PartitionForm
from dtp.objects.header import header
from dtp.objects.partition_spec import PartitionSpec
from dtp.objects.proposing import ProposalForm
from dtp.objects.spec import OBJECT, object_plan
from dtp.objects.subjects import Saved, subject_of
from engine.partitioned.building import is_in_line
from engine.partitioned.contents import totals_by_partition
from engine.partitioned.plan import REST


def partitions(request: HttpRequest, pk: int) -> HttpResponse:
    definition = definition_or_404(OBJECT, pk)
    context, plan = header(definition, "partitions"), object_plan(definition)
    counts: dict[str, list[int | Decimal]] = {}
    try:
        with storing.looking(plan) as (session, storage):
            context |= {"is_created": bool(storage), "is_in_line": storage and is_in_line(session, storage, plan)}
            if storage and context["is_in_line"]:
                counts = totals_by_partition(session, storage)
    except EXPLAINED as error:
        context["problem"] = str(error)
    context |= {
        "subject": Saved(request, definition),
        "partitions": [(each, counts.get(each.name)) for each in context["object"].partitions],
        "rest_figures": counts.get(REST),
        "column_types": {name: type_.nearest_declared for name, type_ in plan.structure.columns.items()}.items(),
    }
    return render(request, "dtp/objects/partitions.html", context)


@require_POST
def build(request: HttpRequest, pk: int) -> HttpResponse:
    run = storing.build(request, definition_or_404(OBJECT, pk), "The storage is in line with the definition.")
    return redirect(run) if run else redirect("partitioned_objects:partitions", pk)


class Dialog(View):
    template_name: ClassVar[str]

    def form(self, data: Any) -> forms.Form:
        return forms.Form(data)

    def carry_out(self, form: Any) -> None:
        raise NotImplementedError

    def dispatch(self, request: HttpRequest, *args: Any, **kwargs: Any) -> Any:
        self.subject = subject_of(request, kwargs["token"])
        if not self.subject.spec.columns:
            return go_to(request, self.subject.url)  # the draft has been saved or forgotten
        ids = [kwargs["id"]] if "id" in kwargs else request.GET.getlist("partition")
        self.chosen = [each for each in self.subject.spec.partitions if each.id in ids]
        if "id" in kwargs and not self.chosen:
            raise Http404
        return super().dispatch(request)

    def show(self, form: forms.Form, **more: Any) -> HttpResponse:
        context = {"subject": self.subject, "chosen": self.chosen, "form": form, **more}
        return render(self.request, self.template_name, context | {"has_rows": bool(self.subject.definition)})

    def get(self, request: HttpRequest) -> HttpResponse:
        return self.show(self.form(None))

    def post(self, request: HttpRequest) -> HttpResponse:
        if (form := self.form(request.POST)).is_valid():
            try:
                self.carry_out(form)
            except EXPLAINED as refusal:
                form.add_error(None, str(refusal))
            else:
                return go_to(request, self.subject.url)
        return self.show(form)


class EditPartition(Dialog):
    """Or add one."""

    template_name = "dtp/objects/_edit_partition.html"

    def form(self, data: Any) -> forms.Form:
        if self.chosen:
            form = PartitionForm(data, self.chosen[0].filters, initial={"name": self.chosen[0].name})
            watch(form, self.chosen[0])
            return form
        return PartitionForm(data)

    def carry_out(self, form: PartitionForm) -> None:
        if self.chosen and self.subject.definition:
            refuse_if_changed(form, self.chosen[0], self.subject.definition)
        ids = [each.id for each in self.chosen]
        new = form.partition(*ids)
        self.subject.change(
            lambda spec: partition_edits.replaced(spec, ids, [new]), f'Saved the partition "{new.name}".'
        )


class SplitPartition(Dialog):
    template_name = "dtp/objects/_split_partition.html"

    def form(self, data: Any) -> forms.Form:
        return PartitionForm(data)

    def carry_out(self, form: PartitionForm) -> None:
        [whole], part = self.chosen, form.partition()
        success = f'Split "{part.name}" off "{whole.name}".'
        self.subject.change(lambda spec: partition_edits.split(spec, whole.id, part), success)


class MergePartitions(Dialog):
    template_name = "dtp/objects/_merge_partitions.html"

    def form(self, data: Any) -> forms.Form:
        return NameForm(data, initial={"name": " + ".join(each.name for each in self.chosen)[:200].strip()})

    def carry_out(self, form: NameForm) -> None:
        ids, name = self.request.GET.getlist("partition"), form.cleaned_data["name"]
        success = f'Merged {len(ids)} partitions into "{name}".'
        self.subject.change(lambda spec: partition_edits.merged(spec, ids, name), success)


class RemovePartition(Dialog):
    template_name = "dtp/objects/_remove_partition.html"

    def carry_out(self, form: forms.Form) -> None:
        [gone] = self.chosen
        success = f'Removed the partition "{gone.name}". {REST} takes its rows.'
        self.subject.change(lambda spec: partition_edits.replaced(spec, [gone.id], []), success, only_removes=True)


class ProposePartitions(Dialog):
    """What is used is the proposal that was shown, even if the source has changed since."""

    template_name = "dtp/objects/_propose_partitions.html"

    def form(self, data: Any) -> ProposalForm:
        return ProposalForm(data, self.subject.spec, self.subject.source, is_new=not self.subject.definition)

    def post(self, request: HttpRequest) -> HttpResponse:
        if "shown" in request.POST:
            return super().post(request)
        if (form := self.form(request.POST)).is_valid():
            try:
                proposed = form.proposed()
            except EXPLAINED as error:
                form.add_error(None, str(error))
            else:
                shown = msgspec.json.encode([partition for partition, _ in proposed.partitions]).decode()
                joining = form.key_for([each for each, _ in proposed.partitions])[len(self.subject.spec.key) :]
                return self.show(form, proposed=proposed, shown=shown, joining=joining)
        return self.show(form)

    def carry_out(self, form: ProposalForm) -> None:
        try:
            shown = msgspec.json.decode(self.request.POST["shown"], type=tuple[PartitionSpec, ...])
        except msgspec.DecodeError:
            raise RefusedError("The proposal could not be read. Ask for it again.") from None
        success = f"There are now {len(shown) + 1} partitions, with {REST}."
        self.subject.change(lambda spec: structs.replace(spec, partitions=shown, key=form.key_for(shown)), success)
