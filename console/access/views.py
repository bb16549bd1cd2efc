"""The pages on which administrators manage users and groups."""

from collections import defaultdict
from typing import Any

from django.contrib import messages
from django.contrib.auth import update_session_auth_hash
from django.contrib.auth.forms import SetPasswordForm
from django.contrib.auth.models import User
from django.db.models import QuerySet
from django.http import HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, render
from django.urls import reverse
from django.views.decorators.http import require_POST

from console.access import accounts
from console.access.forms import GroupForm, NewUserForm, UserForm, refuse_if_outdated, words
from console.access.rights import Rights, covered_by, grantable
from console.access.tables import GroupTable, UserFilters, UserTable, with_counts
from console.errors import RefusedError
from console.models import Definition, UserGroup
from console.requests import posted
from console.responses import go_to
from console.tables import SearchFilters
from console.views import paged

NAMED_IN_PREVIEW = 30  # of each kind


def users(request: HttpRequest) -> HttpResponse:
    filters = UserFilters(request.GET, User.objects.order_by("username").prefetch_related("user_groups"))
    context = {"filter_form": filters.form, "table": paged(request, UserTable(filters.qs))}
    return render(request, "console/access/users.html", context)


def add_user(request: HttpRequest) -> HttpResponse:
    form = NewUserForm(posted(request))
    if form.is_valid():
        form.store(added := form.save(commit=False))
        messages.success(request, f"Added the user {added}.")
        return go_to(request, reverse("users:detail", args=[added.pk]))
    return render(request, "console/access/add_user.html", {"form": form})


def user(request: HttpRequest, pk: int) -> HttpResponse:
    shown = get_object_or_404(User, pk=pk)
    form = UserForm(posted(request), shown)
    if form.is_valid():
        try:
            refuse_if_outdated(form)
            form.store(shown)
        except RefusedError as refusal:
            form.add_error(None, str(refusal))
            shown.refresh_from_db()
        else:
            messages.success(request, f"Saved the user {shown}.")
            return go_to(request, "/" if shown == request.user and not shown.is_superuser else request.path)
    seen = None if shown.is_superuser else _preview(Rights(shown).definitions)
    return render(request, "console/access/user.html", {"form": form, "shown": shown, "preview": seen})


def set_password(request: HttpRequest, pk: int) -> HttpResponse:
    shown = get_object_or_404(User, pk=pk)
    form = SetPasswordForm(shown, posted(request))
    if form.is_valid():
        accounts.set_password(shown, form.cleaned_data["new_password1"])
        if shown == request.user:
            update_session_auth_hash(request, shown)
        messages.success(request, f"Set the password of {shown}.")
        return go_to(request, reverse("users:detail", args=[pk]))
    return render(request, "console/access/_set_password.html", {"form": form, "shown": shown})


def groups(request: HttpRequest) -> HttpResponse:
    filters = SearchFilters(request.GET, with_counts(UserGroup.objects.all()))
    context = {"filter_form": filters.form, "table": paged(request, GroupTable(filters.qs))}
    return render(request, "console/access/groups.html", context)


def group(request: HttpRequest, pk: int | None = None) -> HttpResponse:
    shown = get_object_or_404(UserGroup, pk=pk) if pk is not None else UserGroup()
    form = GroupForm(posted(request), shown)
    if form.is_valid():
        try:
            refuse_if_outdated(form)
        except RefusedError as refusal:
            form.add_error(None, str(refusal))
        else:
            form.store()
            messages.success(request, f"Saved the group {shown}.")
            return go_to(request, reverse("user_groups:list"))
    return render(request, "console/access/group.html", {"form": form, "shown": shown, "preview": _seen_with(form)})


@require_POST
def preview(request: HttpRequest) -> HttpResponse:
    return render(
        request, "console/access/_preview.html", {"preview": _seen_with(GroupForm(request.POST, UserGroup()))}
    )


def delete_group(request: HttpRequest, pk: int) -> HttpResponse:
    shown = get_object_or_404(UserGroup, pk=pk)
    if request.method != "POST":
        return render(request, "console/access/_delete_group.html", {"shown": shown})
    shown.delete()
    messages.success(request, f"Deleted the group {shown}.")
    return go_to(request, reverse("user_groups:list"))


def _seen_with(form: GroupForm) -> dict[str, Any]:
    return _preview(grantable() if form["has_everything"].value() else covered_by(form.granted()))


def _preview(seen: QuerySet[Definition]) -> dict[str, Any]:
    by_kind = defaultdict(list)
    for each in seen.only("kind", "name"):
        by_kind[each.kind].append(each)
    return {
        "kinds": [(words(kind), it[:NAMED_IN_PREVIEW], len(it[NAMED_IN_PREVIEW:])) for kind, it in by_kind.items()],
        "has_location": "location" in by_kind,
        "has_open_batch": seen.filter(kind="batch", body__type__startswith="open").exists(),
    }
