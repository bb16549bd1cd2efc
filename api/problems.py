"""The HTTP status and the words for each way in which a call can be turned down."""

from collections.abc import Callable

from django.core.exceptions import PermissionDenied, RequestDataTooBig
from django.http import Http404, HttpRequest, HttpResponse
from ninja import NinjaAPI
from ninja.errors import AuthenticationError, HttpError, ValidationError

from connections.inbox import ExistsError
from console.access.throttle import ThrottledError
from console.errors import EXPLAINED

_STATUSES = {ExistsError: 409, ThrottledError: 429, PermissionDenied: 403, Http404: 404, RequestDataTooBig: 413}


def answer_problems(api: NinjaAPI, scheme: str, answer: Callable[[int, str], HttpResponse]) -> None:
    def handle(_: HttpRequest, error: Exception | type[Exception]) -> HttpResponse:
        response = answer(*_explained(error))
        if response.status_code == 401:
            response["WWW-Authenticate"] = f'{scheme} realm="Splitdeck"'
        return response

    for error in (*EXPLAINED, *_STATUSES, HttpError, AuthenticationError, ValidationError):
        api.add_exception_handler(error, handle)


def _explained(error: object) -> tuple[int, str]:
    match error:
        case AuthenticationError():
            return 401, "The credentials are missing, wrong or expired."
        case HttpError():
            return error.status_code, str(error)
        case ValidationError():
            return 400, " ".join(f"{each['loc'][-1]}: {each['msg']}." for each in error.errors)
        case ThrottledError():
            return 429, str(error.message)
    return next((status for kind, status in _STATUSES.items() if isinstance(error, kind)), 400), str(error)
