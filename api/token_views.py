"""Each user's own tokens. An administrator can also revoke those of others."""

from datetime import timedelta

from django import forms
from django.contrib import messages
from django.contrib.auth.models import User
from django.http import HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, render
from django.urls import reverse
from django.utils import timezone
from django.views.decorators.cache import never_cache

from api.models import Token
from console.access.rights import rights_of
from console.responses import go_to


class TokenForm(forms.Form):
    name = forms.CharField(max_length=200, widget=forms.TextInput({"placeholder": "What will use it"}))
    days = forms.TypedChoiceField(
        label="Expires",
        choices=[(30, "In 30 days"), (365, "In a year"), (0, "Never")],
        coerce=int,
        initial=365,
    )


@never_cache
def tokens(request: HttpRequest) -> HttpResponse:
    assert isinstance(request.user, User)
    form, issued = TokenForm(request.POST or None), ""
    if form.is_valid():
        days = form.cleaned_data["days"]
        issued = Token.issue(
            request.user, form.cleaned_data["name"], timezone.now() + timedelta(days) if days else None
        )
        form = TokenForm()
    own = Token.objects.filter(user=request.user)
    return render(request, "api/tokens.html", {"form": form, "issued": issued, "tokens": own})


def revoke(request: HttpRequest, pk: int) -> HttpResponse:
    rights = rights_of(request)
    token = get_object_or_404(Token.objects.all() if rights.may_edit else rights.user.tokens.all(), pk=pk)
    if request.method != "POST":
        return render(request, "api/_revoke.html", {"token": token})
    token.delete()
    messages.success(request, f'Revoked the token "{token}".')
    is_own = token.user == rights.user
    return go_to(request, reverse("tokens:list") if is_own else reverse("users:detail", args=[token.user_id]))
