"""Takes files for the inbox from a browser: a large one as the request's body, or many small ones as a form."""

from collections.abc import Callable
from functools import partial

from django import forms
from django.core.exceptions import PermissionDenied
from django.http import HttpRequest, HttpResponse, JsonResponse
from django.views.decorators.cache import never_cache
from django.views.decorators.http import require_http_methods

from connections import inbox
from connections.granted_files import check_may_use
from console.access.rights import rights_of
from console.errors import EXPLAINED, RefusedError


class UploadForm(forms.Form):
    path = forms.CharField(strip=False)
    size = forms.IntegerField(min_value=0)
    replace = forms.BooleanField(required=False)


@never_cache
@require_http_methods(["GET", "POST"])
def upload(request: HttpRequest) -> HttpResponse:
    """POST stores its body as the file. GET gives the same refusals, so that a browser can ask before it sends."""
    if request.content_type == "multipart/form-data" and "path" not in request.GET:
        return _many(request)
    form = UploadForm(request.GET)
    if not form.is_valid():
        return JsonResponse({"problem": "An upload needs a path and a size."}, status=400)
    path, size, replace = (form.cleaned_data[name] for name in ("path", "size", "replace"))
    act = inbox.destination if request.method == "GET" else partial(_store_body, request)
    status, problem = _tried(request, path, lambda: act(path, size, replace))
    return JsonResponse({"problem": problem} if problem else {}, status=status)


def _store_body(request: HttpRequest, path: str, size: int, replace: bool) -> None:
    if request.content_type != "application/octet-stream" or int(request.META.get("CONTENT_LENGTH") or 0) != size:
        raise RefusedError("The body must be the file itself, of the size given.")
    inbox.store(path, request, size, replace)


def _many(request: HttpRequest) -> HttpResponse:
    """Each file gets the answer that it would get by itself."""
    rights_of(request).check_may_run()
    paths, files = request.POST.getlist("path"), request.FILES.getlist("file")
    if not files or len(paths) != len(files):
        return JsonResponse({"problem": "An upload needs a path for each file."}, status=400)
    replace, listings = request.POST.get("replace") == "true", inbox.Listings()
    answers = [
        _tried(request, path, partial(inbox.store, path, file, file.size or 0, replace, listings))
        for path, file in zip(paths, files, strict=True)
    ]
    return JsonResponse({"files": [{"status": status, "problem": problem} for status, problem in answers]})


def _tried(request: HttpRequest, path: str, act: Callable[[], object]) -> tuple[int, str | None]:
    try:
        check_may_use(rights_of(request), path)
        act()
    except PermissionDenied as error:
        return 403, str(error)
    except EXPLAINED as error:
        return 409 if isinstance(error, inbox.ExistsError) else 400, str(error)
    except OSError as error:
        return 507, f"The file could not be stored: {error.strerror or error}."
    return 200, None
