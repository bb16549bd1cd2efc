"""Answers that suit a plain request and one made by htmx."""

from django.http import HttpRequest, HttpResponse, HttpResponseRedirect
from django_htmx.http import HttpResponseClientRedirect, trigger_client_event
from django_htmx.middleware import HtmxDetails


def go_to(request: HttpRequest, url: str) -> HttpResponse:
    """Moves the whole page. htmx would follow a plain redirect itself, and put the page into its target."""
    return HttpResponseClientRedirect(url) if HtmxDetails(request) else HttpResponseRedirect(url)


def dismissing(response: HttpResponse) -> HttpResponse:
    """Closes the modal and the side panel."""
    return trigger_client_event(response, "dismiss", {"target": "body"})
