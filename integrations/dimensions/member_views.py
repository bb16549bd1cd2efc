"""Shows, adds, edits, moves and deletes one member."""

from django.forms import model_to_dict
from django.http import HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, render
from django_htmx.http import trigger_client_event

from console.errors import RefusedError
from console.overwriting import refuse_if_changed, watch
from console.requests import posted
from console.responses import dismissing
from console.views import definition_or_404
from integrations.dimensions import editing, tree
from integrations.dimensions.forms import MemberForm
from integrations.dimensions.spec import DIMENSION
from integrations.models import DimensionMember

MAX_PLACES_SHOWN = 10


def show(request: HttpRequest, pk: int, member_id: int) -> HttpResponse:
    members = DimensionMember.objects.filter(dimension_id=pk)
    if not (member := members.filter(pk=member_id).first()):
        return render(request, "dimensions/_member.html", {"is_gone": True})
    context = {
        "member": member,
        "ancestors": tree.nearest_ancestors(member),
        "children": members.filter(parent=member.name).count(),
        "elsewhere": members.filter(name=member.name).exclude(pk=member.pk)[:MAX_PLACES_SHOWN],
    }
    return render(request, "dimensions/_member.html", context)


def edit(request: HttpRequest, pk: int, member_id: int | None = None) -> HttpResponse:
    dimension = definition_or_404(DIMENSION, pk)
    member = get_object_or_404(DimensionMember, dimension_id=pk, pk=member_id) if member_id else None
    initial = model_to_dict(member) if member else {"parent": request.GET.get("parent", "")}
    form = MemberForm(pk, posted(request), initial)
    watch(form, stored := member and initial)
    if form.is_valid():
        try:
            refuse_if_changed(form, stored, dimension)
            return _changed(editing.save_member(pk, form.member(), member))
        except RefusedError as refusal:
            form.add_error(None, str(refusal))
    return render(request, "dimensions/_edit_member.html", {"form": form, "member": member})


def delete(request: HttpRequest, pk: int, member_id: int) -> HttpResponse:
    member = get_object_or_404(DimensionMember, dimension_id=pk, pk=member_id)
    context: dict[str, object] = {"member": member}
    if request.method == "POST":
        try:
            editing.delete_member(member)
            return _changed(None)
        except RefusedError as refusal:
            context["problem"] = str(refusal)
    are_shared = list(editing.going_with(member).values())
    context |= {"descendants": are_shared.count(False), "shared": are_shared.count(True)}
    return render(request, "dimensions/_delete_member.html", context)


def _changed(member: DimensionMember | None) -> HttpResponse:
    """Has the tree read itself again, opened down to the member."""
    path = [each.name for each in tree.nearest_ancestors(member)] if member else []
    detail = {"target": "body", "member": member and member.pk, "path": path}
    return trigger_client_event(dismissing(HttpResponse(status=204)), "members-changed", detail)
