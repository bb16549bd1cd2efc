"""Answers load balancers and Prometheus. They come without a login, so they are told only counts."""

import logging
from collections.abc import Callable
from http import HTTPStatus

from django.conf import settings
from django.db import Error
from django.http import HttpRequest, HttpResponse, HttpResponseBase, HttpResponseNotAllowed, JsonResponse
from django.utils.cache import add_never_cache_headers
from django.utils.crypto import constant_time_compare

from console.errors import RefusedError
from operations.metrics import exposition
from runs.deployment import Deployment
from runs.health import health

logger = logging.getLogger(__name__)


def answering_probes(respond: Callable[[HttpRequest], HttpResponseBase]) -> Callable[[HttpRequest], HttpResponseBase]:
    """Comes first, since a probe asks one machine by its address and without TLS."""

    def middleware(request: HttpRequest) -> HttpResponseBase:
        if not (answer := _PROBES.get(request.path.rstrip("/"))):
            return respond(request)
        response = answer(request) if request.method in ("GET", "HEAD") else HttpResponseNotAllowed(["GET", "HEAD"])
        add_never_cache_headers(response)
        return response

    return middleware


def _can_serve_pages(request: HttpRequest) -> HttpResponse:
    return _verdict(_own_parts())


def _can_run_loads(request: HttpRequest) -> HttpResponse:
    parts = _own_parts()
    if parts["database"]:
        state = health()
        parts |= {"queue": state.queue_is_up, "coordinator": state.coordinator_is_up, "workers": bool(state.workers)}
        parts["disk_space"] = not state.full_disks
    return _verdict(parts)


def _metrics(request: HttpRequest) -> HttpResponse:
    token = settings.METRICS_TOKEN
    if token and not constant_time_compare(request.headers.get("Authorization", ""), f"Bearer {token}"):
        return HttpResponse(status=HTTPStatus.UNAUTHORIZED, headers={"WWW-Authenticate": "Bearer"})
    text, content_type = exposition()
    return HttpResponse(text, content_type)


def _own_parts() -> dict[str, bool]:
    try:
        Deployment.present().check_process()
    except Error:
        return {"database": False}
    except RefusedError as error:
        logger.error("%s", error)
        return {"database": True, "key_and_inbox": False}
    return {"database": True, "key_and_inbox": True}


def _verdict(parts: dict[str, bool]) -> HttpResponse:
    is_up = all(parts.values())
    return JsonResponse({"ok": is_up, **parts}, status=HTTPStatus.OK if is_up else HTTPStatus.SERVICE_UNAVAILABLE)


_PROBES = {"/health": _can_serve_pages, "/health/ready": _can_run_loads, "/metrics": _metrics}
