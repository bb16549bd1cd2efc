"""Logging in, the first account, and passwords."""

from typing import Any

from django.contrib import auth, messages
from django.contrib.auth import views
from django.contrib.auth.decorators import login_not_required
from django.contrib.auth.forms import UserCreationForm
from django.contrib.auth.models import User
from django.contrib.messages.views import SuccessMessageMixin
from django.http import Http404, HttpRequest, HttpResponse
from django.shortcuts import redirect, render
from django.views.decorators.cache import never_cache

from console import first_run
from console.errors import RefusedError


class Login(views.LoginView):
    template_name = "console/login.html"
    next_page = "/"

    def get_context_data(self, **context: Any) -> dict[str, Any]:
        return super().get_context_data(first_run=first_run.is_pending(), **context)


class ChangePassword(SuccessMessageMixin, views.PasswordChangeView):  # type: ignore[type-arg]
    template_name = "console/change_password.html"
    success_url = "/"
    success_message = "Your password is changed."


@login_not_required
@never_cache
def setup(request: HttpRequest, token: str) -> HttpResponse:
    if not first_run.is_token(token):
        raise Http404
    if not first_run.is_pending():
        messages.info(request, "That link has been used. Log in with the account that it created.")
        return redirect("console:login")
    form: UserCreationForm[User] = UserCreationForm(request.POST or None)
    if form.is_valid():
        try:
            user = first_run.create_administrator(form.cleaned_data["username"], form.cleaned_data["password1"])
        except RefusedError as refusal:
            form.add_error(None, str(refusal))
        else:
            auth.login(request, user)
            return redirect("/")
    return render(request, "console/setup.html", {"form": form})
