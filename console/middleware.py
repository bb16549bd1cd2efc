from collections.abc import Callable
from typing import Any

from django.contrib.auth import middleware
from django.contrib.auth.views import redirect_to_login
from django.http import HttpRequest, HttpResponseBase
from django_htmx.http import HttpResponseClientRedirect
from django_htmx.middleware import HtmxDetails

from console.authors import changed_by


class LoginRequiredMiddleware(middleware.LoginRequiredMiddleware):
    """When a login expires under an open page, leads to the login page and then back to that page."""

    def handle_no_permission(self, request: HttpRequest, view_func: Callable[..., HttpResponseBase]) -> Any:
        if htmx := HtmxDetails(request):
            return HttpResponseClientRedirect(redirect_to_login(htmx.current_url_abs_path or "/").url)
        return super().handle_no_permission(request, view_func)


def naming_the_author(respond: Callable[[HttpRequest], HttpResponseBase]) -> Callable[[HttpRequest], HttpResponseBase]:
    def middleware(request: HttpRequest) -> HttpResponseBase:
        with changed_by(lambda: request.user.get_username()):  # asked late, since a view may log its user in
            return respond(request)

    return middleware
