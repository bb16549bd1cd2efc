"""Pages that keep themselves up to date."""

from typing import Any

from django.http import HttpRequest, HttpResponse
from django.shortcuts import render
from django.utils.cache import add_never_cache_headers
from django_htmx.middleware import HtmxDetails


def render_live(request: HttpRequest, page: str, fragment: str, context: dict[str, Any]) -> HttpResponse:
    """A poll gets only the page's #live part, so that it cannot use up a message that is meant for the next page."""
    response = render(request, fragment if HtmxDetails(request).target == "live" else page, context)
    add_never_cache_headers(response)  # both have one URL, and Back must not show the fragment
    return response
