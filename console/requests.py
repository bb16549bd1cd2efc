"""What views read from a request, which anyone may have typed."""

from django.http import HttpRequest, QueryDict
from django.utils.http import url_has_allowed_host_and_scheme


def posted(request: HttpRequest) -> QueryDict | None:
    """For a form. Unlike `request.POST or None`, it also binds one that was sent with nothing in it."""
    return request.POST if request.method == "POST" else None


def as_id(text: str | None) -> int | None:
    """None unless it is a number that fits a row's id."""
    return int(text) if text and text.isdecimal() and len(text) < 19 else None


def next_url(request: HttpRequest) -> str:
    """The page to go back to, if the address names one of this console."""
    url = request.GET.get("next", "")
    return url if url.startswith("/") and url_has_allowed_host_and_scheme(url, allowed_hosts=None) else ""
