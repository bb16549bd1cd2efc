"""Applies the rules to every request, and tells templates who is asking."""

from collections.abc import Callable

from django.http import HttpRequest
from django.utils.deprecation import MiddlewareMixin

from console.access import rules
from console.access.rights import Rights, rights_of


class RulesMiddleware(MiddlewareMixin):
    def process_view(self, request: HttpRequest, view: Callable[..., object], *_: object) -> None:
        """A view that needs no login is public, or checks credentials of its own."""
        if getattr(view, "login_required", True):
            assert request.resolver_match
            rules.check(rights_of(request), request.resolver_match, request.method or "")


def rights_in_templates(request: HttpRequest) -> dict[str, Rights]:
    user = getattr(request, "user", None)  # a request can fail before it has one
    return {"rights": rights_of(request)} if user and user.is_authenticated else {}
