"""The page for a fault. It says so where the cause is the console's database, or a full disk."""

import sys
from http import HTTPStatus

from django.db import InterfaceError, OperationalError
from django.http import HttpRequest, HttpResponse, JsonResponse
from django.template.loader import render_to_string
from django.views import defaults

from runs.disks import full_disks


def server_error(request: HttpRequest) -> HttpResponse:
    if not isinstance(sys.exception(), OperationalError | InterfaceError):
        return defaults.server_error(request)
    if request.get_preferred_type(["application/json", "text/html"]) != "text/html":
        problem = " ".join(["The console's database is not available.", *full_disks()])
        return JsonResponse({"problem": problem}, status=HTTPStatus.SERVICE_UNAVAILABLE)
    page = render_to_string("503.html", {"full_disks": full_disks()})  # without the request, whose user is stored there
    return HttpResponse(page, status=HTTPStatus.SERVICE_UNAVAILABLE)
